"""Placement, rank order and the scaling table."""

from made_reports import HOSTILE, grid_report, hostile, sample
from selenium.webdriver import Keys


def test_placement_opens_on_the_node_with_a_problem(browser, show):
    report = grid_report()
    report["per_rank"][9]["cpus"] = "0"
    show(report)
    assert "share" in browser.text("#placement .findings")
    assert browser.find("#placement select").get_property("value") == "n3"
    assert len(browser.find_all("#placement .bars .mpi")) == 2
    browser.find("#placement .plot").send_keys(Keys.DOWN * 2)
    assert browser.text("#placement .readout").startswith("Rank 9: CPUs 0 · 1 thread")


def test_a_better_rank_order_is_offered(browser, show):
    show(grid_report())
    shares = browser.column("[aria-label='Rank orders']", "Share")
    # Of the 24 links, a row to a node keeps 12 inside nodes, and 2 x 2 tiles keep 16.
    assert (shares[0], shares[-1]) == ("50%", "67%")
    assert "--format hostfile" in browser.text("#peers pre")


def test_the_scaling_table(browser, show):
    larger = sample(run_id="larger", ranks=16)
    larger["coverage"] = {"ranks": 16}
    for region in larger["regions"]:
        region["ranks"] = 16
        region["elapsed_s"] *= 0.625
        region["useful_s"] = {
            key: 0.625 * value for key, value in region["useful_s"].items() if key != "max_rank"
        }
    show(hostile(larger), hostile(sample()), command="compare")
    assert browser.texts("#scaling thead small") == ["8 ranks · 2 nodes", "16 ranks · 2 nodes"]
    assert browser.texts("#scaling [data-metric=computation] td") == ["1.00 good", "0.80 good"]
    assert browser.texts("#scaling [data-metric=global] td") == ["0.53 poor", "0.43 poor"]
    assert "1.60×" in browser.text("#verdict")
    assert browser.texts("#regions h3") == [HOSTILE + "solve", HOSTILE + "halo exchange"]
    browser.emulate(width=360)
    assert not browser.overflows()
