"""Rows that DuckDB can read: a query with known columns, or a Parquet file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import unknown

ColumnType = Literal["integer", "number", "text", "boolean", "date", "timestamp"]

SQL_TYPES: dict[ColumnType, str] = {
    "integer": "BIGINT",
    "number": "DOUBLE",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}

# Large dictionaries and Bloom filters take longer to write than they save in reading.
PARQUET = "FORMAT parquet, DICTIONARY_SIZE_LIMIT 4096, WRITE_BLOOM_FILTER false"

# Working columns that travel beside the user's own. Import renames a column that has one of these names.
ROW = "file_row_number"  # position in a table's file, from 0; DuckDB supplies it
OUTCOME = (
    "__outcome"  # the target as a number: an amount, or the class's place, with 1 for the positive of two
)
FOLD = "__fold"  # the row's validation fold, or -1 in the holdout
DRAW = "__draw"  # a stored random integer, equal for rows that share a key
RESERVED_NAMES = (ROW, OUTCOME, FOLD, DRAW)


class Column(Struct, frozen=True):
    name: str
    type: ColumnType

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def temporal(self) -> bool:
        return self.type in ("date", "timestamp")

    @property
    def sql_type(self) -> str:
        return SQL_TYPES[self.type]

    @property
    def plain(self) -> "Column":
        """The column as formulas and steps meet it: a number, text or a timestamp."""
        return Column(self.name, "number" if self.numeric else "timestamp" if self.temporal else "text")

    @property
    def plain_sql(self) -> str:
        return f"{self.sql}::{self.plain.sql_type}"

    @property
    def sql(self) -> str:
        """The column in a query. Infinities and NaN read as missing."""
        return sql.finite(sql.name(self.name)) if self.type == "number" else sql.name(self.name)


@dataclass(frozen=True)
class Relation:
    """Text that can follow FROM, and the user's columns in it. It may carry working columns too."""

    sql: str
    columns: tuple[Column, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def query(self) -> str:
        """A SELECT of the user's columns alone."""
        return f"SELECT {', '.join(map(sql.name, self.names))} FROM {self.sql}"

    def find(self, name: str) -> Column | None:
        """The column of this name, whatever its letter case and outer spaces."""
        wanted = fold(name)
        return next((column for column in self.columns if fold(column.name) == wanted), None)

    def column(self, name: str) -> Column:
        """Like `find`, but refuses a name that is not there."""
        if found := self.find(name):
            return found
        raise unknown("column", name, self.names)

    def where(self, condition: str) -> "Relation":
        return Relation(f"(SELECT * FROM {self.sql} WHERE {condition})", self.columns)


@dataclass(frozen=True)
class Table(Relation):
    """An immutable Parquet file. A query straight over it can also select `ROW`."""

    path: Path
    rows: int

    @property
    def numbered(self) -> Relation:
        """The rows, carrying ROW."""
        return Relation(f"(SELECT *, {ROW} FROM {self.sql})", self.columns)

    @classmethod
    def at(cls, path: Path, columns: Iterable[Column], rows: int) -> "Table":
        return cls(parquet(path), tuple(columns), path, rows)

    @classmethod
    def write(cls, db: Db, query: str, path: Path, columns: Iterable[Column]) -> "Table":
        return cls.at(path, columns, write_parquet(db, query, path))


def parquet(path: Path) -> str:
    """Text that can follow FROM. A folder named `k=5` adds no column."""
    return f"read_parquet({sql.source_path(path)}, hive_partitioning = false)"


def write_parquet(db: Db, query: str, path: Path) -> int:
    """Write the query's rows in order, and return how many there were."""
    return int(db.value(f"COPY ({query}) TO {sql.literal(str(path))} ({PARQUET})"))


def fold(name: str) -> str:
    """The form in which two column names count as the same."""
    return name.strip().lower()


def unique_names(wanted: Iterable[str], taken: Iterable[str] = RESERVED_NAMES) -> list[str]:
    """The wanted names, with `_2`, `_3`, … added to any that is taken or comes twice."""
    used = {fold(name) for name in taken}
    names = []
    for name in wanted:
        candidate, n = name, 1
        while fold(candidate) in used:
            n += 1
            candidate = f"{name}_{n}"
        used.add(fold(candidate))
        names.append(candidate)
    return names
