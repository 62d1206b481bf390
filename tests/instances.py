"""DuckDB instances that the tests use more than once.

Starting one takes about 20 ms, and the suite asks for many thousands. So an idle one is lent instead, to one
borrower at a time, with a new empty database or the wanted file as its only one. One whose settings were
changed is never lent again. Commands, jobs and servers that run as processes start their own as usual.
"""

from contextlib import contextmanager

import duckdb

from dm_lib.core import sql

UNLENT = {"core", "formats", "store"}
"""The folders of tests that are about connections, locks or the stored files themselves."""

_SETTINGS = "SELECT list(value) FROM duckdb_settings() WHERE scope = 'GLOBAL'"

_start = duckdb.connect
_idle = {"memory": [], "file": []}


def connect(*given, **options):
    """In place of `duckdb.connect`. Only a call in the form that `core.db` uses gets a lent instance."""
    return _lent(*given, **options) if set(options) == {"read_only", "config"} else _start(*given, **options)


@contextmanager
def _lent(database, read_only, config):
    idle = _idle["memory" if database == ":memory:" else "file"]
    try:
        owner, settings = idle.pop()
    except IndexError:
        owner = _start(config=config | {"enable_external_file_cache": False})  # tests write files again
        settings = owner.execute(_SETTINGS).fetchall()
    owner.execute(
        f"ATTACH {sql.literal(database)} AS lent {'(READ_ONLY)' * read_only}; USE lent; DETACH memory"
    )
    try:
        with owner.cursor() as connection:
            yield connection
    finally:
        if owner.execute(_SETTINGS).fetchall() == settings:
            owner.execute("ATTACH ':memory:' AS memory; USE memory; DETACH lent")
            idle.append((owner, settings))
        else:
            owner.close()
