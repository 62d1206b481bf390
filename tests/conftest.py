import gc
import os
import shutil
from pathlib import Path

import duckdb
import pytest
from hypothesis import settings

from dm_lib.core.db import connect
from tests import instances
from tests.support import need

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.register_profile("long", max_examples=500, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("DM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    need(folder.is_dir(), "the public test data is absent; set DM_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="module", autouse=True)
def lent_instances(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name not in instances.UNLENT:
            patch.setattr(duckdb, "connect", instances.connect)
        yield


@pytest.fixture
def db():
    with connect() as db:
        yield db


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the user's own projects."""
    monkeypatch.setenv("DM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def chromium():
    """A headless browser: the one that DM_TEST_CHROMIUM names, or one on the PATH."""
    from playwright.sync_api import sync_playwright

    usual = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    names = [os.environ.get("DM_TEST_CHROMIUM"), *usual]
    path = next(filter(None, map(shutil.which, filter(None, names))), None)
    need(path, "Chromium is absent; install it, or set DM_TEST_CHROMIUM to its path")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=path, args=[*quiet, "--disable-gpu"])


def pytest_configure():
    """The libraries make millions of objects that stay, and each full collection would walk them all."""
    gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and so a worker; as do all the tests that name one group."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
