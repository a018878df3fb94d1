"""The portal's pages, against the real server and under its Content-Security-Policy."""

import pytest
from browser import job_ids
from lab import Lab, wait_for
from made_reports import HOSTILE, hostile, sample
from portal_lab import DAY, EPOCH, Portal, make_report, running_munge
from selenium.webdriver import Keys

USER, OTHER = "daemon", "nobody"


@pytest.fixture(scope="module")
def portal(prefix, programs, tmp_path_factory):
    """USER has jobs 100 to 159, one a day, and job 17 with two steps. OTHER has job 900."""
    lab = Lab(prefix, programs, tmp_path_factory.mktemp("portal"))
    with running_munge() as munge, Portal(lab, munge=munge) as server:
        for i in range(60):
            job = {"id": str(100 + i), "user": USER, "account": ("physics", "climate")[i % 2]}
            job |= {"partition": "gpu" if i == 7 else "batch", "ranks": 4 + 4 * (i == 59)}
            job |= {"executable": "wave" if i < 10 else "app", "started": EPOCH + (i + 0.5) * DAY}
            server.post(make_report(f"r{i}", parallel=0.3 + i / 100, **job))
        report = sample()
        report["job"]["user"] = USER
        server.post(report)
        server.post(
            make_report(
                "second",
                id="17",
                step="1",
                user=USER,
                status="running",
                elapsed=60,
                started=report["started_unix_s"] + 500,
            )
        )
        server.post(make_report("secret", id="900", user=OTHER, executable="private", ranks=4000))
        yield server


@pytest.fixture
def visit(portal, browser):
    def log_in(user, query=""):
        browser.open(portal.login_link(user))
        browser.open(f"{portal.url}/?period=all&{query}")

    return log_in


def refusals(browser):
    """The statuses that the console noted; it may have noted nothing else."""
    return [line.split("status of ")[1][:3] for line in browser.errors()]


@pytest.mark.asan
def test_login_and_logout(portal, browser):
    browser.open(f"{portal.url}/?job=17")
    assert browser.text("h1") == "Log in"
    assert browser.text("pre") == "popmeter report 17 --login"
    link = portal.login_link(USER)
    browser.open(link)
    assert (browser.text("h1"), browser.text(".viewer")) == ("My jobs", f"{USER} Log out")
    assert "token" not in browser.driver.current_url
    browser.follow(browser.control("Log out"))
    assert browser.text("h1") == "Log in"
    browser.open(link)
    assert browser.text("h1") == "This login link has expired"
    assert set(refusals(browser)) == {"401"}


def test_the_list_is_paged_and_sorted(browser, visit):
    visit(USER)
    assert job_ids(browser) == ["17", *map(str, range(159, 110, -1))]
    assert "61 jobs" in browser.text("#totals")
    assert browser.text("#jobs .status") == "running"
    browser.follow(browser.control("Next"))
    assert job_ids(browser) == [str(job) for job in range(110, 99, -1)]
    browser.control("Efficiency").click()
    wait_for(lambda: browser.column("#jobs", "Efficiency")[0] == "0.89 good")
    browser.control("Efficiency").click()
    wait_for(lambda: browser.column("#jobs", "Efficiency")[0] == "0.30 poor")
    browser.emulate(width=360)
    assert not browser.overflows()


@pytest.mark.parametrize(
    ("typed", "jobs"),
    [
        ({"application": " wave ", "account": "climate"}, ["109", "107", "105", "103", "101"]),
        ({"partition": "gpu"}, ["107"]),
        ({"min_efficiency": "0.415", "max_efficiency": "0.435"}, ["113", "112"]),
        ({"from": "2026-01-03", "to": "2026-01-04"}, ["103", "102"]),
        ({"application": "private"}, []),
    ],
)
def test_filters(browser, visit, typed, jobs):
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Europe/Paris"})
    visit(USER)
    for name, value in typed.items():
        browser.run("arguments[0].value = arguments[1]", browser.find(f"[name={name}]"), value)
    browser.follow(browser.control("Apply"))
    assert job_ids(browser) == jobs
    if jobs:
        fetch = "return fetch(arguments[0].href).then((answer) => answer.text())"
        assert len(browser.run(fetch, browser.control("Export as CSV")).splitlines()) == 1 + len(
            jobs
        )
    else:
        assert browser.text("#jobs h2") == "No job matches"


def test_a_job_shows_all_its_steps(browser, visit):
    visit(USER)
    browser.follow(browser.control("17"))
    assert browser.column("#runs", "Application") == ["ocean", "app running"]
    assert "0.53 poor" in browser.text("#verdict")
    assert len(browser.find_all("#ranks .bars .useful")) == 8
    assert browser.texts("[role=alert]") == []
    browser.control("step 1").send_keys(Keys.ENTER)
    wait_for(lambda: browser.find_all(".notice.running"))
    browser.driver.refresh()
    browser.wait_for_page()
    assert browser.text("#runs [aria-current] button") == "step 1"


@pytest.mark.parametrize("query", ["job=900", "run=secret", "view=compare&runs=r1,secret"])
def test_another_users_job_is_refused(browser, visit, query):
    visit(USER, query)
    assert browser.text("h1") == "No such job"
    assert "private" not in browser.driver.page_source
    assert set(refusals(browser)) <= {"404"}


def test_the_site_overview_is_for_staff(browser, visit):
    visit(USER, "view=site")
    assert browser.text("h1") == "Not allowed"
    assert refusals(browser) == ["403"]
    visit("root")
    browser.follow(browser.control("Site overview"))
    assert browser.column("#users", "User") == [OTHER, USER]
    assert browser.column("#applications", "Lost")[0] == "2,000"
    assert browser.find_all("#over-time path")
    browser.emulate(width=360)
    assert not browser.overflows()
    browser.follow(browser.control(OTHER, "#users"))
    assert job_ids(browser) == ["900"]


def test_an_applications_history_leads_to_a_comparison(browser, visit):
    visit(USER)
    browser.follow(browser.control("app"))
    assert browser.text("h1") == "History of app"
    assert browser.find_all("#over-time path") and browser.find_all("#core-hours .bars rect")
    for job in ("159", "158"):
        browser.find(f"[aria-label^='Compare Job {job}']").send_keys(Keys.SPACE)
    browser.follow(browser.control("Compare 2 runs"))
    assert browser.texts("#scaling [data-metric=parallel] td") == ["0.88 good", "0.89 good"]
    browser.follow(browser.find("#scaling thead th:last-child a"))
    assert "Job 159" in browser.text("h1")


def test_a_run_that_lacks_ranks_has_no_band_in_any_list(lab, browser):
    with Portal(lab) as server:
        part = sample("partial-n1")
        server.post(part)
        server.post(make_report("whole", **part["job"] | {"step": "1"}))
        server.post(make_report("all-ranks", id="19", status="partial"))
        browser.open(server.login_link())
        browser.follow(browser.control("All time"))
        bands = [cell.split()[1:] for cell in browser.column("#jobs", "Efficiency")]
        assert dict(zip(job_ids(browser), bands)) == {"18": [], "19": ["poor"]}
        browser.follow(browser.control("18"))
        bands = [cell.split()[1:] for cell in browser.column("#runs", "Efficiency")]
        assert dict(zip(browser.column("#runs", "Run"), bands)) == {
            "step 0": [],
            "step 1": ["poor"],
        }


def test_hostile_names_stay_text_on_every_page(lab, browser):
    with Portal(lab) as server:
        server.post(hostile(sample()))
        browser.open(server.login_link())
        browser.follow(browser.control("All time"))
        for link in (".site nav a[href*=site]", "#applications a", "#jobs td a"):
            browser.follow(browser.find(link))
            assert HOSTILE in browser.text()
            assert browser.find_all("main img, main script, [role=alert]") == []
        assert browser.find_all("#efficiency")
