import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import pytest

from dm_lib.core.errors import UserError
from dm_lib.ingest.database import list_tables, public_address, read_database
from tests.ingest.conftest import Result
from tests.support import need

PASSWORD = "s3cr:t/w@rd"


@pytest.fixture
def read(scratch):
    return lambda url, **how: Result(read_database(url, scratch(), **how))


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "my shop #1.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(
            """CREATE TABLE "Big Orders" (id INTEGER, zip TEXT, day TEXT, amount REAL);
            INSERT INTO "Big Orders" VALUES (1, '007', '2024-01-31', 1.234), (2, '120', NULL, NULL);
            CREATE VIEW none AS SELECT * FROM "Big Orders" WHERE 0"""
        )
    return f"sqlite:///{path}"


@pytest.fixture(scope="module")
def postgres():
    """The address, with no password, of a new server on loopback."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    need(found, "PostgreSQL is not installed; on Debian, install the package postgresql")
    import psycopg

    programs = Path(found).resolve().parent
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run(
            "initdb",
            "-U",
            "ann",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-sync",
            "--no-locale",
        )
        run("pg_ctl", "-w", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F", "start")
        try:
            url = f"postgresql://ann@127.0.0.1:{port}/postgres"
            with psycopg.connect(url, password=PASSWORD) as connection:
                connection.execute(
                    """CREATE SCHEMA shop; CREATE SEQUENCE tickets;
                    CREATE TABLE shop."100% Orders" AS SELECT 1 AS id, '12'::text AS zip, 1.234 AS amount,
                        true AS paid, date '2024-01-31' AS day, timestamptz '2024-01-31 12:00+02' AS at,
                        '{"a": 1}'::jsonb AS extra, 'NaN'::float AS nan;
                    CREATE TABLE many AS SELECT generate_series(1, 12000) AS n"""
                )
            yield url
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_a_sqlite_table(read, sqlite):
    assert list_tables(sqlite) == ["Big Orders", "none"]
    result = read(sqlite, table="big orders")
    assert result.rows == [(1, "007", date(2024, 1, 31), 1.234), (2, "120", None, None)]
    assert read(sqlite, table="none").names == result.names
    assert read(sqlite, query="SELECT ':a;' AS x, 2 AS x;").rows == [(":a;", 2)]


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({}, "either a table or a query"),
        ({"table": "Big Order"}, "Did you mean “Big Orders”"),
        ({"query": "SELECT nothing_here"}, "no such column"),
        ({"query": 'DROP TABLE "Big Orders"'}, "only reads"),
        ({"query": 'WITH x AS (SELECT 1) DELETE FROM "Big Orders"'}, "readonly"),
    ],
)
def test_sqlite_refusals_change_nothing(read, sqlite, how, message):
    with pytest.raises(UserError, match=message):
        read(sqlite, **how)
    assert len(read(sqlite, table="Big Orders").rows) == 2


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(UserError, match="no SQLite file"):
        list_tables(f"sqlite:///{tmp_path / 'absent.db'}")
    assert not (tmp_path / "absent.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:hush@db/shop?sslmode=require",
        "postgres://ann@db/shop?password=hush&sslmode=require",
        "postgresql://ann@db/shop?sslmode=require&sslpassword=hush&odbc_connect=PWD%3Dhush",
    ],
)
def test_the_public_address_has_no_secret(url):
    assert public_address(url) == "postgresql://ann@db/shop?sslmode=require"


@pytest.mark.parametrize(
    "url", ["ann:hush at db", "postgresql://ann:a@hush@db/shop", "postgresql://ann:hush/shop"]
)
def test_a_bad_address_is_not_repeated(url):
    with pytest.raises(UserError, match="not a database address") as refusal:
        public_address(url)
    assert "hush" not in str(refusal.value)


def test_a_postgres_table(read, postgres):
    assert list_tables(postgres, PASSWORD) == ["many", "shop.100% Orders"]
    result = read(postgres, table="shop.100% Orders", password=PASSWORD)
    assert result.rows == [
        (1, "12", 1.234, True, date(2024, 1, 31), datetime(2024, 1, 31, 10), '{"a":1}', None)
    ]


def test_a_postgres_query_streams_in_order(read, postgres):
    url = f"{postgres}?password=s3cr%3At%2Fw%40rd"
    query = "SELECT n FROM many WHERE n::text LIKE '%' ORDER BY n DESC"
    result = read(url, query=query)
    assert (result["n"], result.report.source) == (list(range(12_000, 0, -1)), f"{postgres}, query {query}")
    start = read(url, query=query, limit=2)
    assert (start["n"], start.report.partial) == ([12_000, 11_999], True)


@pytest.mark.parametrize(
    "query",
    [
        "WITH gone AS (DELETE FROM many RETURNING n) SELECT * FROM gone",
        "SELECT 1; COMMIT; DELETE FROM many; COMMIT",
        "SELECT nextval('tickets')",
    ],
)
def test_postgres_is_never_written(read, postgres, query):
    with pytest.raises(UserError):
        read(postgres, query=query, password=PASSWORD)
    assert read(postgres, query="SELECT count(*) FROM many", password=PASSWORD).rows == [(12_000,)]


def test_a_wrong_password_is_not_shown(postgres):
    wrong = "hush"
    for url in (f"{postgres}?password={wrong}", postgres.replace("ann", f"ann:{wrong}")):
        with pytest.raises(UserError, match="authentication failed") as refusal:
            list_tables(url)
        assert wrong not in "".join(traceback.format_exception(refusal.value))
