import subprocess
import sys

import pytest

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.store import migrations
from dm_lib.store.catalog import FILE_NAME, Catalog
from dm_lib.store.records import Selection

WRITER = """
import sys, pathlib
from dm_lib.store.catalog import Catalog
from dm_lib.store.records import Selection
for n in range(8):
    Catalog(pathlib.Path(sys.argv[1])).add(Selection(f"{sys.argv[2]} {n}"))
"""


@pytest.fixture
def folder(tmp_path):
    Catalog.create(tmp_path)
    Catalog(tmp_path).add(Selection("it's \0 first"))
    return tmp_path


def names(folder):
    return [entry.body.model for entry in Catalog(folder).all(Selection)]


def test_processes_write_at_once_and_lose_nothing(folder):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, folder, name]) for name in "abc"]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert sorted(names(folder)[1:]) == [f"{name} {n}" for name in "abc" for n in range(8)]


def test_a_failed_transaction_adds_nothing(folder):
    with pytest.raises(ZeroDivisionError), Catalog(folder).transaction() as records:
        records.append(Selection("half"))
        raise ZeroDivisionError
    assert names(folder) == ["it's \0 first"]


def test_a_project_from_a_later_release_is_refused_unchanged(folder):
    with connect(folder / FILE_NAME) as db:
        db.run("UPDATE format SET version = 999")
    before = (folder / FILE_NAME).read_bytes()
    with pytest.raises(UserError, match="format 999"):
        Catalog(folder)
    assert (folder / FILE_NAME).read_bytes() == before


def test_a_migration_runs_once_after_a_backup(folder, monkeypatch):
    old = migrations.FORMAT
    rename = f"UPDATE journal SET body = replace(body, 'first', {sql.literal('first, moved')})"
    monkeypatch.setattr(migrations, "FORMAT", old + 1)
    monkeypatch.setitem(migrations.MIGRATIONS, old, lambda db, _: db.run(rename))
    assert names(folder) == names(folder) == ["it's \0 first, moved"]
    with connect(folder / f"project.format-{old}.duckdb") as backup:
        assert backup.value("SELECT version FROM format") == old


def test_a_damaged_catalog_gets_a_message(folder):
    (folder / FILE_NAME).write_bytes(b"not a database" * 1000)
    with pytest.raises(UserError, match="restore it from a copy"):
        Catalog(folder)
