import os
from pathlib import Path

import pytest
from hypothesis import settings

from dm_lib.core.db import connect
from tests.support import need

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(os.environ.get("DM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    need(folder.is_dir(), "the public test data is absent; set DM_TEST_DATA to its folder")
    return folder


@pytest.fixture
def db():
    with connect() as db:
        yield db


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the user's own projects."""
    monkeypatch.setenv("DM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
