"""Headless Chromium and Firefox, for the tests and the benchmark of the pages."""

import base64
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

from conda import conda_package
from lab import wait_for
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service as FirefoxService

FLAGS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
)


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def reset(self):
        self.run("try { sessionStorage.clear() } catch {}")
        self.driver.get("about:blank")
        self.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})
        self.driver.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.emulate()
        self.errors()

    def emulate(self, width=1200, height=900, scheme="light", media=""):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"media": media, "features": features}
        )

    def open(self, address):
        self.driver.get(address)
        self.wait_for_page()

    def until(self, condition):
        """Like wait_for, across a change of page. A page that is being left cannot answer."""

        def holds():
            with suppress(WebDriverException):
                return condition()

        return wait_for(holds)

    def wait_for_page(self):
        self.until(lambda: self.run("return !window.left && !!document.querySelector('main h1')"))

    def follow(self, element):
        """Clicks on what leads to another page, and waits for that page."""
        self.run("window.left = true")
        element.click()
        self.wait_for_page()

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def find_all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def control(self, label, within="body"):
        """The first link, button or summary with this text."""
        found = self.run(
            "return [...document.querySelectorAll(`${arguments[1]} :is(a, button, summary)`)]"
            ".find((each) => each.textContent === arguments[0])",
            label,
            within,
        )
        assert found, f"nothing in {within} is called {label!r}"
        self.run("arguments[0].scrollIntoView({block: 'center'})", found)
        return found

    def texts(self, selector):
        """What each match shows, with white space made single spaces."""
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def text(self, selector="main"):
        texts = self.texts(selector)
        assert texts, f"the page has no {selector}"
        return texts[0]

    def column(self, within, label):
        headings = self.texts(f"{within} thead th")
        assert label in headings, f"{within} has no column {label!r}"
        return self.texts(f"{within} tbody td:nth-child({headings.index(label) + 1})")

    def overflows(self):
        return self.run(
            "const all = document.documentElement; return all.scrollWidth > all.clientWidth"
        )

    def printed(self):
        """The text of each sheet of paper."""
        pdf = base64.b64decode(self.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
        text = subprocess.check_output(["pdftotext", "-layout", "-", "-"], input=pdf)
        return text.decode().split("\f")

    def errors(self):
        """The exceptions, failed requests and policy violations since the last call."""
        return [line["message"] for line in self.driver.get_log("browser")]


def job_ids(browser):
    """Those in the portal's list of jobs."""
    return browser.texts("#jobs td:nth-child(2) a")


@contextmanager
def chromium():
    program, driver_program = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver_program, "install Debian's chromium and chromium-driver"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    for flag in (*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(service=Service(driver_program), options=options) as driver:
        yield Browser(driver)


@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = "/usr/lib/firefox-esr/firefox-esr"
    options.add_argument("-headless")
    # Whatever is not for loopback goes to a closed port there.
    for scheme in ("http", "ssl"):
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", 9)
    options.set_preference("network.proxy.type", 1)
    options.set_preference("network.proxy.failover_direct", False)
    service = FirefoxService(
        str(conda_package("geckodriver") / "bin/geckodriver"), log_path=os.devnull
    )
    with webdriver.Firefox(service=service, options=options) as driver:
        yield Browser(driver)
