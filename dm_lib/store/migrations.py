"""The project format's version, and the way up from each earlier one."""

from collections.abc import Callable
from pathlib import Path

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.store import from_format_1, from_format_2

FORMAT = 3

MIGRATIONS: dict[int, Callable[[Db, Path], None]] = {1: from_format_1.migrate, 2: from_format_2.migrate}
"""For each earlier format, what turns it into the next. It may add files, but must change none."""

SCHEMA = f"""
    CREATE TABLE format AS SELECT {FORMAT} AS version;
    CREATE TABLE journal (
        id INTEGER NOT NULL, kind VARCHAR NOT NULL, recorded TIMESTAMP NOT NULL,
        author VARCHAR NOT NULL, body VARCHAR NOT NULL)"""


def is_current(db: Db) -> bool:
    """Whether the catalog needs no migration. One from a later release is refused."""
    version = _version(db)
    if version > FORMAT:
        raise UserError(
            f"The project has format {version}, and this release reads up to {FORMAT}. "
            "Upgrade DM Workbench to open it; nothing was changed."
        )
    return version == FORMAT


def migrate(db: Db, folder: Path) -> None:
    """Bring the catalog up to date in one transaction, after saving a copy beside it."""
    version = _version(db)
    if version == FORMAT:
        return
    # Copying the file itself would drop DuckDB's lock on it.
    with replacing(folder / f"project.format-{version}.duckdb") as backup:
        own = sql.name(db.value("SELECT current_database()"))
        db.run(
            f"ATTACH {sql.literal(str(backup))} AS backup; COPY FROM DATABASE {own} TO backup; DETACH backup"
        )
    db.run("BEGIN")
    for earlier in range(version, FORMAT):
        MIGRATIONS[earlier](db, folder)
    db.run(f"UPDATE format SET version = {FORMAT}; COMMIT")


def _version(db: Db) -> int:
    return int(db.value("SELECT version FROM format"))
