"""Tables that every part of profiling must cope with."""

from datetime import date, datetime

import numpy as np
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.profile.describe import profile
from dm_lib.profile.target import study_target

# Every odd table has these columns, whose names are also awkward.
NUMBER, INTEGER, TEXT, FLAG, DAY, TIME = 'a.b["0"]\\', "x", "<script>it's</script>", "n", "__i", "start"

_FULL = pa.table(
    {
        NUMBER: [1.5, np.inf, -np.inf, np.nan, None, 1e308, -1e308, 0.0] * 5,
        INTEGER: [1, 2, None, 2**62, -5, 3, 3, 3] * 5,
        TEXT: ["<img src=x>", "it's", 'a"b\\', "", None, "(missing)", "\x1b[31m\0", "$1 *$2*"] * 5,
        FLAG: [True, False, None, True] * 10,
        DAY: [date(1, 1, 1), date(9999, 12, 31), None, date(2020, 2, 29)] * 10,
        TIME: [datetime(2020, 1, 1, 8), datetime(2020, 1, 1, 9, 30), None, datetime(2020, 1, 2)] * 10,
    }
)
ODD_TABLES = {
    name: dict(zip(table.column_names, table.columns, strict=True))
    for name, table in {
        "awkward": _FULL,
        "one row": _FULL[:1],
        "no rows": _FULL[:0],
        "all null": pa.table({field.name: pa.nulls(40, field.type) for field in _FULL.schema}),
    }.items()
}


def study(db, table, target, positive=None, key=ROW):
    """The study of a table as if all of it were training rows."""
    outcome = (
        sql.name(target) if positive is None else f"{sql.name(target)}::VARCHAR = {sql.literal(positive)}"
    )
    working = (
        f"({outcome})::DOUBLE AS {OUTCOME}, {ROW}, (md5_number_lower({key}::VARCHAR) >> 1)::BIGINT AS {DRAW}"
    )
    predictors = tuple(column for column in table.columns if column.name != target)
    relation = Relation(f"(SELECT *, {working} FROM {table.sql})", predictors)
    return study_target(db, relation, profile(db, table), () if positive is None else ("no", "yes"))
