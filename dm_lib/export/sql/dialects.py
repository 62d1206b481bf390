"""The engines that a query can be written for: how each spells names and constants, and what it can bear."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from dm_lib.core import sql
from dm_lib.core.errors import UserError, unknown
from dm_lib.export.sql import functions

COMPACT_TERMS = 8_000
"""The size of a model whose query is under a megabyte, and which every engine takes."""


def _exponent(value: float) -> str:
    """Without an exponent it would be a decimal."""
    digits = repr(value).removesuffix(".0")
    return digits if "e" in digits else f"{digits}e0"


def _cast(type: str, value: float) -> str:
    return f"{repr(value).removesuffix('.0')}::{type}"


def _long(value: float) -> str:
    """SQLite rounds twice as it reads, so the shortest spelling can land on the next double."""
    digits = f"{value:.18g}"
    return digits if "e" in digits or "." in digits else f"{digits}.0"


def _spliced(char: str, text: str) -> str:
    """A string with calls for the characters that an editor or a client might change."""
    pieces = [
        sql.literal("".join(run)) if plain else " || ".join(f"{char}({ord(each)})" for each in run)
        for plain, run in groupby(text, str.isprintable)
    ] or ["''"]
    return pieces[0] if text.isprintable() else f"({' || '.join(pieces)})"


def _escaped(text: str) -> str:
    """A string with backslash escapes, in which Spark finds no `${variable}` either."""

    def spelled(char: str) -> str:
        if char in "\\'":
            return f"\\{char}"
        return f"\\u{ord(char):04x}" if char == "$" or (char < "\uffff" and not char.isprintable()) else char

    return f"'{''.join(map(spelled, text))}'"


def _postgres_string(text: str) -> str:
    if "\0" in text:
        raise UserError(
            "PostgreSQL cannot hold the NUL character, which a level has. Clean it out and retrain."
        )
    if text.isprintable() and "\\" not in text:
        return sql.literal(text)
    return f"E{_escaped(text)}"


def _spark_name(name: str) -> str:
    if "${" in name:
        raise UserError(
            f"Spark would read part of “{name}” as a variable. Rename it, or choose another dialect."
        )
    return "`" + name.replace("`", "``") + "`"


def _bigquery_name(name: str) -> str:
    return "`" + re.sub(r"([`\\])", r"\\\1", name).replace("\n", "\\n") + "`"


@dataclass(frozen=True)
class Dialect:
    key: str
    label: str
    functions: Mapping[str, str]
    most_terms: int
    """The size of the largest model that the engine takes in a practical time."""
    needs: str = ""
    """What the engine must be, or be told, in a sentence."""
    tested: bool = True
    """Whether the project's tests run queries on the engine itself."""
    name: Callable[[str], str] = sql.name
    string: Callable[[str], str] = _escaped
    number: Callable[[float], str] = _exponent
    fence: str = ""
    """A clause that keeps the engine from copying a step's expressions into each place that uses them."""
    most_columns: int = 10_000

    def constant(self, value: str | float | None) -> str:
        if value is None:
            return "NULL"
        return self.string(value) if isinstance(value, str) else self.number(float(value))


DUCKDB = Dialect("duckdb", "DuckDB", functions.DUCKDB, 250_000, string=partial(_spliced, "chr"))
POSTGRES = Dialect(
    "postgres",
    "PostgreSQL",
    functions.POSTGRES,
    250_000,
    "It needs PostgreSQL 14 or later with a UTF-8 database. Run “SET jit = off” first, or it may take long to start.",
    string=_postgres_string,
    number=partial(_cast, "float8"),
    fence="OFFSET 0",
    most_columns=1600,
)
SQLITE = Dialect(
    "sqlite",
    "SQLite",
    functions.SQLITE,
    150_000,
    "It needs SQLite 3.35 or later with its mathematical functions, and dates as ISO text.",
    string=partial(_spliced, "char"),
    number=_long,
    fence="LIMIT -1 OFFSET 0",
    most_columns=2000,
)
SPARK = Dialect(
    "spark",
    "Spark",
    functions.SPARK,
    30_000,
    "It needs Spark 3.5 or later. With many trees, first run “SET spark.sql.codegen.wholeStage = false” and "
    "“SET spark.sql.codegen.factoryMode = NO_CODEGEN”, since they outgrow a Java method.",
    name=_spark_name,
)

# These three could not be measured, so their queries are held to the compact size.
SNOWFLAKE = Dialect(
    "snowflake",
    "Snowflake",
    functions.SNOWFLAKE,
    COMPACT_TERMS,
    tested=False,
    number=partial(_cast, "DOUBLE"),
)
BIGQUERY = Dialect(
    "bigquery", "BigQuery", functions.BIGQUERY, COMPACT_TERMS, tested=False, name=_bigquery_name
)
SQL_SERVER = Dialect(
    "sqlserver",
    "SQL Server",
    functions.SQL_SERVER,
    COMPACT_TERMS,
    "It needs SQL Server 2022 or later.",
    tested=False,
    name=lambda name: "[" + name.replace("]", "]]") + "]",
    string=lambda text: "N'" + text.replace("'", "''") + "'",
    most_columns=4096,
)

DIALECTS = {d.key: d for d in (DUCKDB, POSTGRES, SQLITE, SPARK, SNOWFLAKE, BIGQUERY, SQL_SERVER)}
_ALIASES = {"postgresql": POSTGRES, "tsql": SQL_SERVER, "mssql": SQL_SERVER, "sparksql": SPARK}


def dialect_named(name: str) -> Dialect:
    if found := (DIALECTS | _ALIASES).get(re.sub(r"[\s_-]", "", name.lower())):
        return found
    raise unknown("dialect", name, DIALECTS)
