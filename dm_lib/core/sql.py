"""The only place where names and values become SQL text."""

import glob
import math
from datetime import date, datetime
from pathlib import Path

Value = str | int | float | bool | date | datetime | None


def name(identifier: str) -> str:
    """A quoted column or table name."""
    return '"' + identifier.replace('"', '""') + '"'


def literal(value: Value) -> str:
    """A constant. Floats keep every digit and stay DOUBLE; NaN and infinities become NULL."""
    match value:
        case None:
            return "NULL"
        case bool():
            return "TRUE" if value else "FALSE"
        case int():
            return f"({value})" if value < 0 else str(value)
        case float() if not math.isfinite(value):
            return "NULL"
        case float():
            # A bare 0.1 would be a DECIMAL.
            return f"({value:.16e})"
        case datetime():
            return f"TIMESTAMP '{value.isoformat(sep=' ')}'"
        case date():
            return f"DATE '{value.isoformat()}'"
        case str():
            quoted = "'" + value.replace("'", "''") + "'"
            return f"({quoted.replace(chr(0), _NUL)})" if "\0" in value else quoted


_NUL = "' || chr(0) || '"


def finite(expression: str) -> str:
    """The expression as a DOUBLE, with NULL in place of NaN and infinities."""
    return f"(CASE WHEN isfinite(({expression})::DOUBLE) THEN ({expression})::DOUBLE END)"


def source_path(path: Path) -> str:
    """A path for DuckDB's readers, which would take `g[1].csv` for a pattern."""
    return literal(glob.escape(str(path.absolute())))
