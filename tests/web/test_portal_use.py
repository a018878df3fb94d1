"""Moving about the portal: picking runs, addresses, the keyboard, and the end of a session."""

import time

import pytest
from browser import job_ids
from lab import Lab, wait_for
from portal_lab import DAY, Portal, make_record, make_report
from selenium.webdriver import ActionChains, Keys

NOW = int(time.time())
LONG = "lammps_water_npt_sweep_0027"


@pytest.fixture(scope="module")
def portal(prefix, programs, tmp_path_factory):
    """Job 4134 has three runs, 50 was requeued, and 60 was two users'. 130 users have a job."""
    with Portal(Lab(prefix, programs, tmp_path_factory.mktemp("portal"))) as server:

        def post(run_id, ago, **more):
            server.post(make_report(run_id, started=NOW - ago, **more))

        post("long", 7200, id="4134", ranks=1, elapsed=3000, executable="prepare", name=LONG)
        post("wide", 4000, id="4134", step="1", ranks=8, elapsed=100, executable="solve")
        post("last", 3800, id="4134", step="2", ranks=2, elapsed=50, executable="solve")
        post(
            "tiny",
            9000,
            id="4161",
            ranks=1,
            elapsed=0.1,
            parallel=0.596,
            executable=LONG,
            name=LONG,
        )
        for restart in (0, 1):
            ago = (3 - restart) * DAY
            post(f"try{restart}", ago, id="50", restart=restart, executable=f"attempt{restart}")
            server.post(make_record(slurm={}, id="50", restart=restart, started=NOW - ago))
        post("hers", 20 * DAY, id="60", executable="hers")
        post("his", 4 * DAY, id="60", user="bob", executable="his", status="partial")
        for i in range(130):
            post(
                f"r{i}",
                5 * DAY + i * 3600,
                id=str(100 + i),
                user=f"user{i}",
                parallel=0.7 + i / 500,
            )
        yield server


def press(browser, *keys):
    ActionChains(browser.driver).send_keys(*keys).perform()


def shown_run(browser):
    return "".join(browser.texts(".report .title"))


def test_the_user_picks_runs_on_any_page_and_sees_which(browser, visit):
    browser.find("#jobs .unfold").click()
    wait_for(lambda: browser.find_all(".unfolded input"))
    browser.find(".unfolded [aria-label$='8 ranks']").click()
    browser.follow(browser.control("Next"))
    browser.find("#jobs .pick").click()
    visit("job=4134")
    assert [box.is_selected() for box in browser.find_all("#runs .pick")] == [False, True, False]
    browser.find_all("#runs .pick")[2].click()
    assert browser.texts(".tray li")[0].startswith("Job 4134 · step 1 · solve · 8 ranks")
    browser.follow(browser.control("Compare 3 runs"))
    assert browser.texts("#scaling thead small") == ["2 ranks", "4 ranks", "8 ranks"]


def test_six_keys_compare_two_jobs(browser, visit):
    visit("application=app")
    browser.run("window.left = true")
    press(browser, Keys.TAB, Keys.ENTER, Keys.SPACE, Keys.DOWN, Keys.SPACE, Keys.ENTER)
    browser.wait_for_page()
    assert browser.text("h1") == "2 runs of app compared"


def test_back_shows_nothing_after_logging_out(browser, visit):
    visit("view=site")
    browser.run("window.kept = true")
    browser.follow(browser.control("All jobs"))
    browser.driver.back()
    browser.until(lambda: browser.find("h1").is_displayed())
    assert browser.run("return window.kept"), "the back/forward cache is off"
    browser.follow(browser.control("All jobs"))
    browser.follow(browser.control("Log out"))
    browser.driver.back()
    browser.until(lambda: browser.texts("h1") == ["Log in"])
    assert all("401" in line for line in browser.errors())


def test_a_failed_logout_says_so(browser, visit):
    browser.run("window.fetch = async () => new Response('', {status: 502})")
    browser.control("Log out").click()
    wait_for(lambda: "you are still logged in" in "".join(browser.texts("[role=alert]")))


def test_an_export_after_the_session_has_ended_asks_to_log_in(browser, visit):
    browser.driver.delete_all_cookies()
    browser.follow(browser.control("Export as CSV"))
    assert browser.text("h1") == "Your session has ended"
    assert all("401" in line for line in browser.errors())


def test_the_page_follows_its_address_and_shows_no_stale_figures(portal, browser, visit):
    visit("job=4134")
    assert shown_run(browser).startswith("prepare")
    browser.run(
        "const real = fetch; window.fetch = async (...given) => "
        "{ await new Promise((go) => (window.go = go)); return real(...given); }"
    )
    browser.driver.get(f"{portal.url}/?job=4134#{portal.get('runs', job=4134)['runs'][2]['key']}")
    wait_for(lambda: browser.text("#runs [aria-current] button") == "step 2")
    assert browser.find_all("#verdict") == []
    browser.run("window.go()")
    wait_for(lambda: "step 2" in shown_run(browser))


def test_a_row_opens_what_it_describes(browser, visit):
    visit("view=application&application=solve")
    browser.follow(browser.control("4134"))
    assert shown_run(browser).startswith("solve")
    for application, job in (("attempt0", "50"), ("attempt1", "50"), ("hers", "60"), ("his", "60")):
        visit(f"application={application}")
        browser.follow(browser.control(job))
        assert shown_run(browser).startswith(application) and browser.find_all("#runs") == []
    visit("job=60")
    assert shown_run(browser).startswith("his") and "a job of alice" in browser.text("#namesakes")


@pytest.mark.parametrize(("typed", "shown"), [("4161 ", "Job 4161"), (" 4134.1", "4134 step 1")])
def test_the_id_box_takes_ids_as_users_type_them(browser, visit, typed, shown):
    browser.run("window.left = true")
    browser.find("[role=search] input").send_keys(typed, Keys.ENTER)
    browser.wait_for_page()
    assert shown in shown_run(browser)


@pytest.mark.parametrize("width", [1280, 390])
def test_a_list_keeps_what_matters_in_view(browser, visit, width):
    browser.emulate(width)
    visit()
    frame = browser.find("#jobs .scroll")
    assert frame.get_property("scrollWidth") <= frame.get_property("clientWidth")
    row = browser.texts("#jobs tbody tr")[1]
    assert "alice" in row and time.strftime("%Y-%m-%d", time.localtime(NOW - 9000)) in row
    assert row.endswith("0.040 core\u2011s")


def test_filters_mean_what_the_page_shows(browser, visit):
    visit("min_efficiency=0.6&max_efficiency=0.6")
    assert job_ids(browser) == ["4161"] and browser.column("#jobs", "Efficiency")[0][:4] == "0.60"
    visit("status=partial")
    assert job_ids(browser) == ["60"]
    visit("from=12/19/26")
    assert "YYYY-MM-DD" in browser.text("[role=alert]") and len(job_ids(browser)) == 50
    visit("status=half")
    assert "must be one of" in browser.text("[role=alert]") and browser.find_all("[name=status]")
    assert all("400" in line for line in browser.errors())


def test_show_all_shows_all(browser, visit):
    visit("view=site")
    browser.control("Show all", "#users").click()
    assert len(browser.column("#users", "User")) == 132


def test_a_charts_days_are_the_readers(lab, browser):
    browser.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    with Portal(lab) as server:
        for day in (0, 40):
            server.post(make_report(f"r{day}", id=str(day), started=1_767_297_600 + day * DAY))
        browser.open(server.login_link())
        browser.open(f"{server.url}/?view=site&from=2026-01-02")
        browser.find("#over-time .plot").send_keys(Keys.HOME)
        assert browser.text("#over-time .readout").startswith("From 2026-01-02 00:00, 1 job")


def test_sorting_keeps_the_place_and_filtering_keeps_the_sort(browser, visit):
    visit("view=application&application=app")
    heading = browser.control("Efficiency", "#jobs")
    place = browser.run("return scrollY")
    heading.send_keys(Keys.ENTER)
    wait_for(lambda: job_ids(browser)[0] == "229")
    assert browser.run("return [scrollY, document.activeElement.textContent]") == [
        place,
        "Efficiency",
    ]
    browser.find("[name=max_efficiency]").send_keys("0.8")
    browser.follow(browser.control("Apply"))
    assert place > 0 and job_ids(browser)[0] == "152"
