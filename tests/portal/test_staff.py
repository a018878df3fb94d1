"""What staff learn from many jobs: causes, slow nodes, drops and digests."""

import sqlite3
import time
from contextlib import closing

import pytest
from lab import Lab, wait_for
from made_reports import HOSTILE
from made_site import HOSTS, SLOW, five_weeks, post_all, posts_of
from portal_lab import DAY, EPOCH, Portal, make_report

pytestmark = pytest.mark.asan


def settled(portal):
    with closing(sqlite3.connect(portal.db)) as db:
        wait_for(lambda: not db.execute("SELECT * FROM stale").fetchall())
    return portal


@pytest.fixture(scope="module")
def site(prefix, programs, tmp_path_factory):
    with Portal(Lab(prefix, programs, tmp_path_factory.mktemp("site"))) as server:
        post_all(server, five_weeks())
        yield settled(server)


def ids(portal, **query):
    return {row["job"]["id"] for row in portal.get("jobs", limit=1000, **query)["jobs"]}


def test_classes_and_findings_are_the_sums_of_the_jobs_own(site):
    accounts = [site.get(f"jobs/{job}") for job in ids(site)]
    overview = site.get("overview")
    assert {row["key"]: row["core_hours"] for row in overview["classes"]} == pytest.approx(
        {
            key: sum(a["core_hours_by"][key] for a in accounts)
            for key in accounts[0]["core_hours_by"]
        },
        rel=1e-5,
    )
    costs = [row["core_hours"] for row in overview["findings"]]
    assert len(costs) > 1 and costs == sorted(costs, reverse=True)
    for row in overview["findings"]:
        found = {
            account["job"]["id"]: finding["core_hours"] or 0
            for account in accounts
            for finding in account["advice"]
            if finding["rule"] == row["rule"]
        }
        assert ids(site, finding=row["rule"].upper()) == set(found) and row["jobs"] == len(found)
        assert row["core_hours"] == pytest.approx(sum(found.values()), rel=1e-5)


def test_filters_ignore_letter_case(site):
    relax = ids(site, application="relax")
    assert len(relax) == 12 and ids(site, name="öL RELAX") == ids(site, loss="idle") == relax
    assert ids(site, state="Timeout") == {"1002", "1092", "1182", "1272"}
    on_node = {
        p[0]["job"]["id"] for p in five_weeks() if any(r["node"]["host"] == SLOW for r in p[1:])
    }
    assert ids(site, node=SLOW.upper()) == on_node
    assert ids(site, node=SLOW, user="alice") == on_node & ids(site, user="alice")
    assert site.get("jobs", "erin", node=SLOW)["jobs"] == []


def test_the_slow_node_is_found_and_an_imbalanced_application_accuses_none(site):
    found = site.get("nodes")
    (node,) = found["nodes"]
    assert (node["host"], found["compared_nodes"]) == (SLOW, len(HOSTS))
    assert node["slower_by"] == pytest.approx(0.3, abs=0.01)
    assert node["slow_jobs"] == node["compared_jobs"] == len(ids(site, node=SLOW))
    assert node["users"] > 2 and {row["job"]["id"] for row in node["jobs"]} < ids(site, node=SLOW)
    assert site.get("nodes", to=int(time.time()) - 40 * DAY)["nodes"] == []


@pytest.mark.parametrize(("users", "applications", "accused"), [(1, 4, 0), (4, 1, 0), (4, 4, 1)])
def test_one_user_or_application_alone_accuses_no_node(portal, users, applications, accused):
    who = [{"user": f"u{i % users}", "executable": f"a{i % applications}"} for i in range(8)]
    post_all(portal, [posts_of(i, HOSTS[:3], slow=["n02"], **who[i]) for i in range(8)])
    assert len(settled(portal).get("nodes")["nodes"]) == accused


def test_a_drop_and_what_changed_with_it(site):
    drop = site.get("history", application="ocean")["drop"]
    assert drop["started_unix_s"] == site.get("jobs", job="1090")["jobs"][0]["started_unix_s"]
    assert (drop["before"], drop["after"]) == pytest.approx((0.78, 0.52), abs=0.02)
    assert [change["text"] for change in drop["changes"]][:3] == [
        "The size went from 8 to 16 ranks.",
        "The size went from 2 to 4 nodes.",
        "The MPI library went from MPICH 4.0 to Open MPI 5.0.",
    ]
    assert site.get("history", application="mesh")["drop"] is None


@pytest.mark.parametrize(
    ("tenths", "lasting"),
    [("888888555", True), ("88888885", False), ("888555888", False), ("858585858585", False)],
)
def test_only_a_lasting_drop_is_marked(portal, tenths, lasting):
    for day, tenth in enumerate(tenths):
        hosts = ["n7", "n8"] if tenth == "5" else ["n1", "n2"]
        post_all(
            portal, [posts_of(day, hosts, parallel=int(tenth) / 10, started=EPOCH + day * DAY)]
        )
    drop = settled(portal).get("history", application="app")["drop"]
    changes = [{"kind": "nodes", "text": "Most jobs since have run on n7, n8."}]
    assert (drop and drop["changes"]) == (changes if lasting else None)


def test_days_are_the_readers_across_a_change_of_the_clocks(portal):
    change = 1_774_746_000  # 2026-03-29, in Paris
    for day in range(-20, 20):
        portal.post(
            make_report(f"r{day}", id=str(100 + day), started=change + day * DAY + 21.5 * 3600)
        )
    bins = portal.get("history", zone=f"3600,{change}:7200")["bins"]
    starts = [row["start_unix_s"] for row in bins]
    assert {(at + (7200 if at > change else 3600)) % DAY for at in starts} == {0}
    assert [row["jobs"] for row in bins] == [1] * 20 + [0] + [1] * 20


def test_sums_follow_a_job_that_changes_and_one_that_is_pruned(lab, portal):
    for status, parallel, elapsed in (("running", 0.9, 60), ("complete", 0.4, 3600)):
        portal.post(make_report("a", status=status, parallel=parallel, elapsed=elapsed))
    post_all(portal, [posts_of(2, HOSTS[:2], spare=1)])
    assert portal.get("jobs", status="running")["totals"]["jobs"] == 0
    assert portal.get("overview", max_efficiency=0.4)["totals"]["core_hours_lost"] == 2.4
    settled(portal)
    assert lab.popmeter("portal", "prune", "--db", portal.db, "--older-than", "1").status == 0
    with closing(sqlite3.connect(portal.db)) as db:
        assert not any(
            db.execute(f"SELECT * FROM {t}").fetchall() for t in ("listed", "tags", "sums")
        )


def digest(lab, portal, *options):
    done = lab.popmeter("portal", "digest", "--db", portal.db, *options)
    assert (done.status, done.stderr) == (0, "")
    return done.stdout


def test_the_digest_of_a_week(lab, site):
    text = digest(lab, site, "--user", "erin", "--url", "https://portal.example/p")
    words = " ".join(text.split())
    # Three jobs of 16 cores for 6 hours, in which 4 cores are 95% useful.
    assert "3 jobs lost 220 of 288 core-hours; 24% of the hours were useful." in words
    change = words.split("The one change that would save the most")[1].split("The trend")[0]
    assert "216 core-hours, in 3 jobs" in change and "Next: " in change
    assert "as in the week before" in words and "https://portal.example/p/?user=erin&from=" in text
    assert "alice" not in text
    assert "The useful share fell from" in digest(lab, site, "--user", "alice")
    assert "No job began" in digest(lab, site, "--account", "physics", "--to", "2020-01-07")


def test_names_in_a_digest_stay_text(lab, portal):
    post_all(portal, [posts_of(1, ["n1"], spare=1, account=HOSTILE, name="<b>\x1b[2J")])
    options = (settled(portal), "--account", HOSTILE, "--to", "2026-01-03")
    page = digest(lab, *options, "--format", "HTML")
    assert "&#60;b&#62;" in page and "<img" not in page and "<b>" not in page
    assert "\x1b" not in page + digest(lab, *options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "either --user NAME or --account NAME"),
        (["--user", "a", "--to", "12/19/26"], "YYYY-MM-DD"),
        (["--user", "a", "--format", "pdf"], "text or html"),
    ],
)
def test_a_digests_options_are_checked(lab, options, cause):
    done = lab.popmeter("portal", "digest", *options)
    assert done.status == 2 and cause in done.stderr
