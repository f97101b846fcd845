import shutil
from collections import Counter

import pytest
from playwright.sync_api import sync_playwright
from postgres import postgres  # noqa: F401
from support import chromium, run, simulated_fleet

# The daemon's tests are the longest, and compile the kernels. So that the other core need not compile them
# too, it starts on files that fit no model. The other long files follow: last, one would leave a core idle.
FIRST = (
    "test_daemon",
    "test_input",
    "test_databases",
    "test_init",
    "test_cli",
    "test_cluster",
    "test_faults",
)


def pytest_collection_modifyitems(items):
    """Run the files whose names start so, in that order, and then those with the most tests."""
    sizes = Counter(item.path for item in items)

    def place(path):
        return next((number for number, start in enumerate(FIRST) if path.name.startswith(start)), len(FIRST))

    items.sort(key=lambda item: (place(item.path), -sizes[item.path]))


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
