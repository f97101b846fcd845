import shutil
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright
from postgres import postgres  # noqa: F401
from support import chromium, run, simulated_fleet

# The files that take a minute or more, longest first. Started last, one would leave the other core idle.
LONGEST = ["test_daemon.py", "test_cli.py", "test_cluster.py", "test_faults.py"]


def pytest_collection_modifyitems(items):
    """Run the longest files first, and then those with the most tests."""
    sizes = Counter(item.path for item in items)
    place = {name: number for number, name in enumerate(LONGEST)}
    items.sort(key=lambda item: (place.get(item.path.name, len(place)), -sizes[item.path]))


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small simulated fleet that has run to its report. Tests only read it."""
    return run(simulated_fleet(tmp_path_factory.mktemp("finished") / "fleet"))


@pytest.fixture
def fleet_copy(finished, tmp_path):
    """The folder of a copy of that fleet, input included, for a test to change."""
    return shutil.copytree(finished.folder, tmp_path / "fleet")


@pytest.fixture(scope="module")
def shared_browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
    path = chromium()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        yield browser
        browser.close()


@pytest.fixture
def page(shared_browser):
    page = shared_browser.new_page(viewport={"width": 1280, "height": 900})
    yield page
    page.close()
