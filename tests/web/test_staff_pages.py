"""The views with which staff run the machine, on five weeks of varied jobs."""

import pytest
from browser import firefox
from lab import Lab, wait_for
from made_reports import sample
from made_site import SLOW, five_weeks, post_all
from portal_lab import Portal, running_munge
from proxy import nginx_before


@pytest.fixture(scope="module")
def portal(prefix, programs, tmp_path_factory):
    """Staff are carol and the group of the user "nobody"."""
    lab = Lab(prefix, programs, tmp_path_factory.mktemp("portal"))
    with running_munge() as munge, Portal(lab, munge=munge, staff="carol,@nogroup") as server:
        post_all(server, five_weeks())
        wait_for(lambda: server.get("nodes")["nodes"])
        yield server


@pytest.fixture
def visit(portal, browser):
    def open_page(query):
        browser.open(portal.login_link("nobody"))
        browser.open(f"{portal.url}/?{query}")

    return open_page


def applications(browser):
    return set(browser.column("#jobs", "Application"))


def test_views_open_on_thirty_days_and_name_their_period(browser, visit):
    visit("application=mesh")
    for choice, name, jobs in (
        (None, "The last 30 days", (29, 30)),
        ("7 days", "The last 7 days", (6, 7)),
        ("90 days", "The last 90 days", (35,)),
        ("All time", "All time", (35,)),
    ):
        if choice:
            browser.follow(browser.control(choice))
        assert browser.text("#period") == name and len(browser.texts("#jobs tbody tr")) in jobs
    for view in ("Site overview", "Slow nodes"):
        browser.follow(browser.control(view))
        assert browser.text("#period") == "All time"


def test_classes_and_findings_lead_to_their_jobs(portal, browser, visit):
    visit("view=site&period=all")
    assert browser.column("#classes", "Class")[:2] == ["Useful work", "Idle cores"]
    browser.follow(browser.control("Idle cores", "#classes"))
    assert applications(browser) == {"relax"}
    visit("view=site&period=all")
    first = portal.get("overview")["findings"][0]
    assert browser.column("#findings", "Finding")[0] == first["label"]
    browser.follow(browser.find("#findings td a"))
    assert f"{first['jobs']} jobs" in browser.text("#totals")


@pytest.mark.parametrize(
    "typed", [{"name": "ÖL Relax"}, {"state": "TimeOut"}, {"finding": "IDLE_CORES", "node": "N08"}]
)
def test_filters_ignore_letter_case(browser, visit, typed):
    visit("")
    for name, value in typed.items():
        browser.find(f"[name={name}]").send_keys(value)
    browser.follow(browser.control("Apply"))
    assert applications(browser) == {"relax"}


def test_a_slow_node_leads_to_its_evidence(browser, visit):
    visit("view=nodes")
    assert browser.texts(".slow-node h2") == [SLOW]
    assert set(browser.column(".slow-node", "Slower by")) == {"30%"}
    browser.follow(browser.find(".slow-node td a"))
    assert SLOW in browser.column("#job-nodes", "Node")


def test_a_history_marks_its_drop(browser, visit):
    visit("view=application&application=ocean")
    assert "fell from 0.7" in browser.text("#drop") and browser.find_all("#over-time line.mark")
    assert "The MPI library went from MPICH 4.0 to Open MPI 5.0." in browser.texts("#drop li")
    visit("view=application&application=mesh")
    assert browser.find_all("#drop, .mark") == []


@pytest.mark.parametrize(
    "query", ["", "view=site", "view=nodes", "view=application&application=ocean"]
)
def test_each_view_fits_a_phone(browser, visit, query):
    browser.emulate(390)
    visit(query)
    assert not browser.overflows()
    for frame in browser.find_all(".scroll"):
        assert frame.get_property("scrollWidth") <= frame.get_property("clientWidth")


def test_a_user_outside_the_staffs_group_sees_no_nodes(portal, browser):
    browser.open(portal.login_link("daemon"))
    assert browser.texts(".site nav a") == ["My jobs"]
    browser.open(f"{portal.url}/?view=nodes")
    assert browser.text("h1") == "Not allowed" and "403" in browser.errors()[0]


def walk_through(browser):
    """From the list of all jobs through every view."""
    for box in browser.find_all("#jobs .pick")[:2]:
        box.send_keys(" ")
    browser.follow(browser.control("Compare 2 runs"))
    assert browser.find_all("#scaling")
    for link, part in (
        ("Slow nodes", ".slow-node"),
        ("Site overview", "#classes"),
        ("ocean", "#drop"),
    ):
        browser.follow(browser.control(link))
        assert browser.find_all(part)
    browser.follow(browser.control("1000"))
    assert len(browser.find_all("#ranks .bars .useful")) == 16
    assert browser.texts("[role=alert]") == []


def test_behind_nginx_with_https_and_a_prefix(portal, browser):
    with nginx_before(portal) as port:
        base = f"https://127.0.0.1:{port}/popmeter"
        browser.driver.execute_cdp_cmd("Network.enable", {})
        headers = {"Authorization": "Basic Y2Fyb2w6c2VzYW1l"}  # carol:sesame
        browser.driver.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": headers})
        try:
            browser.open(f"{base}/")
            assert browser.text(".viewer") == "carol"
            walk_through(browser)
            assert browser.driver.current_url.startswith(f"{base}/?job=1000")
        finally:
            browser.driver.execute_cdp_cmd("Network.setExtraHTTPHeaders", {"headers": {}})


@pytest.mark.slow
def test_in_firefox(lab, portal, show):
    page = show(sample())
    with firefox() as other:
        other.open(portal.login_link("nobody"))
        walk_through(other)
        other.follow(other.control("Log out"))
        other.driver.back()
        other.until(lambda: other.texts("h1") == ["Log in"])
        other.open(page.as_uri())
        assert "0.53 poor" in other.text("#verdict") and other.texts("[role=alert]") == []
