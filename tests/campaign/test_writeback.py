from datetime import date, datetime

import pytest
import sqlalchemy as sa

from dm_lib.access.actor import Actor, Reach
from dm_lib.core.errors import UserError
from dm_lib.ingest import writeback
from dm_lib.ingest.database import connected, list_tables
from dm_lib.ingest.writeback import Destination, write_database
from dm_lib.project.project import Project
from tests.ingest.test_database import PASSWORD, postgres  # noqa: F401
from tests.support import make_table

NAME = 'My "list"; DROP TABLE many; -- 100%'
ROWS = {
    "n": [1, 2, 2**60],
    "a:b %(c)s ?": ["007", None, 'it\'s, "so"\n\\.'],
    "Select": [0.1, float("nan"), 1e-300],
    "flag": [True, False, None],
    "day": [date(2024, 1, 31), None, None],
    "at": [datetime(2024, 1, 31, 12, 0, 1, 5), None, None],
}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    return (
        request.getfixturevalue("postgres") if request.param == "postgres" else f"sqlite:///{tmp_path}/a b.db"
    )


def stored(url, name):
    with connected(url, PASSWORD) as connection:
        table = sa.Table(name, sa.MetaData(), autoload_with=connection)
        return {column.name: list(connection.scalars(sa.select(column))) for column in table.columns}


def test_names_and_values_arrive_as_they_are_and_nothing_is_replaced_unasked(url, tmp_path):
    def write(rows, existing, name=NAME):
        write_database(make_table(tmp_path, rows), url, Destination(url, name, existing, PASSWORD))

    write(ROWS, "refuse")
    assert stored(url, NAME) == ROWS | {"Select": [0.1, None, 1e-300]}
    with pytest.raises(UserError, match="already has"):
        write(ROWS, "refuse", NAME.upper())
    with pytest.raises(UserError, match="no column for “new”"):
        write({"new": [1]}, "append")
    write({"N": [4]}, "append")
    assert stored(url, NAME)["n"] == [*ROWS["n"], 4]
    write({"new": [1]}, "replace")
    assert stored(url, NAME) == {"new": [1]}


def test_a_failure_half_way_leaves_nothing(url, tmp_path, monkeypatch):
    monkeypatch.setattr(writeback, "_BATCH", 2)
    rows = make_table(tmp_path, {"n": [1, 2, 3, 4, 5, 60]})
    with connected(url, PASSWORD, writing=True) as connection:
        connection.exec_driver_sql("CREATE TABLE small AS SELECT 0 AS n")
        connection.exec_driver_sql("CREATE TABLE checked (n INT CHECK (n < 10))")
        connection.commit()

    def cancel(share, doing):
        if share > 0.5:
            raise KeyboardInterrupt

    before = list_tables(url, PASSWORD)
    for name in ("small", "fresh"):
        with pytest.raises(KeyboardInterrupt):
            write_database(rows, url, Destination(url, name, "replace", PASSWORD), cancel)
    with pytest.raises(UserError, match="Nothing was changed") as refusal:
        write_database(rows, url, Destination(url, "checked", "append", PASSWORD))
    assert PASSWORD not in str(refusal.value) and list_tables(url, PASSWORD) == before
    assert (stored(url, "small"), stored(url, "checked")) == ({"n": [0]}, {"n": []})


def test_a_server_writes_only_to_its_own_databases_and_keeps_no_password(project, postgres, tmp_path):  # noqa: F811
    reach = Reach(None, {"crm": postgres})
    tables = Project(project.folder, Actor("Ann", reach=reach)).tables
    with pytest.raises(UserError, match="only to the databases in its settings"):
        tables.write("people", Destination(f"sqlite:///{tmp_path}/other.db", "people"))
    with pytest.raises(UserError, match="A reviewer"):
        Project(project.folder, Actor("Rae", "reviewer", reach)).tables.write(
            "people", Destination("crm", "p")
        )
    assert tables.write("people", Destination("crm", "SHOP.people", password=PASSWORD)) == 1200
    assert "shop.people" in list_tables(postgres, PASSWORD)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in project.folder.rglob("*.*"))
