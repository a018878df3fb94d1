"""One browser for all tests. A test fails if its pages wrote anything to the console."""

import json

import pytest
from browser import chromium


@pytest.fixture(scope="package")
def shared_browser():
    with chromium() as started:
        yield started


@pytest.fixture
def browser(shared_browser):
    shared_browser.reset()
    yield shared_browser
    assert shared_browser.errors() == []


@pytest.fixture
def visit(portal, browser):
    """Opens a page of the module's `portal`, as its administrator."""
    browser.open(portal.login_link())
    return lambda query="": browser.open(f"{portal.url}/?{query}")


@pytest.fixture
def show(lab, browser):
    """Opens the self-contained page of some reports, and returns its path."""

    def open_page(*reports, command="report"):
        paths = [lab.folder / f"given-{i}.json" for i in range(len(reports))]
        for path, report in zip(paths, reports):
            path.write_text(json.dumps(report))
        done = lab.popmeter(command, *paths, "--format", "html")
        assert done.status == 0, done.stderr
        page = lab.folder / "page.html"
        page.write_text(done.stdout)
        browser.open(page.as_uri())
        assert browser.texts("[role=alert]") == []
        return page

    return open_page
