"""What every table step must do, and the helpers that the other table tests share."""

import math
from datetime import date, datetime, timedelta

import msgspec
import numpy as np
import pyarrow as pa
import pytest
from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.core.table import ROW, Column, Relation
from dm_lib.prepare.table_step import Setting
from dm_lib.prepare.tables.aggregate import Aggregate, Pivot
from dm_lib.prepare.tables.append import Append
from dm_lib.prepare.tables.duplicates import Deduplicate
from dm_lib.prepare.tables.formula import Compute, KeepRows
from dm_lib.prepare.tables.history import History
from dm_lib.prepare.tables.join import Join
from dm_lib.prepare.tables.outcome import Outcome
from dm_lib.prepare.tables.queries import stored
from dm_lib.prepare.tables.registry import TABLE_STEPS, AnyTableStep
from dm_lib.prepare.tables.snapshot import Snapshot
from tests.support import TYPES

ODD = 'it\'s "a.b" {0} = $x'
SHOWN = f"[{ODD}]"


def relation(db, columns):
    """A dictionary of columns as rows that carry ROW, stored in reverse so that nothing can rely on order."""
    data = pa.table(columns)
    db.register("given", data.append_column(ROW, pa.array(range(len(data)), pa.int64())))
    table = stored(db, f"FROM given ORDER BY {ROW} DESC")
    return Relation(table, tuple(Column(field.name, TYPES[field.type]) for field in data.schema))


def values(db, rows):
    found = db.arrow(f"FROM {rows.sql} ORDER BY {ROW}")
    assert found[ROW].to_pylist() == list(range(len(found)))
    assert [(f.name, TYPES[f.type]) for f in found.drop([ROW]).schema] == [
        (c.name, c.type) for c in rows.columns
    ]
    return found.drop([ROW]).to_pydict()


def run(db, step, rows, scoring=False, as_of=None, **tables):
    """The step's result as a dictionary of lists, and all that it reported."""
    others = {name: relation(db, columns) for name, columns in tables.items()}
    applied = step.apply(relation(db, rows), Setting(db, others.__getitem__, scoring, as_of))
    return values(db, applied.rows), applied


def sales(rows=120, seed=0):
    """Generated transactions, whose columns are named like the steps' own working columns."""
    rng = np.random.default_rng(seed)

    def gappy(items):
        return [None if rng.random() < 0.08 else item for item in items]

    start = datetime(2024, 1, 1)
    return {
        "key": gappy(rng.integers(0, 15, rows).tolist()),
        "day": gappy(start + timedelta(hours=int(h)) for h in rng.integers(0, 24 * 300, rows)),
        "cutoff": gappy(date(2024, 6, 1) + timedelta(int(n)) for n in rng.integers(0, 3, rows)),
        ODD: [math.inf, -math.inf, math.nan, 1e308, 1e308, *gappy(rng.normal(size=rows - 5).tolist())],
        "level": gappy(rng.choice(["a b", "A-B", "O'Brien; --", "", "total", f"new{seed}"], rows).tolist()),
        "id": gappy(rng.integers(0, 60, rows).tolist()),
        "l": gappy((rng.random(rows) < 0.5).tolist()),
    }


EXAMPLES = [
    Join("units", "key"),
    Join("sales", "id", to="key", keep="only matches", multiply=True),
    Append("sales", f"id = key\n{ODD} = level", source="from"),
    Aggregate(("key", "l"), True, (ODD, "id"), (ODD,), ("day",), ("level",), ("id",), (ODD,), ("l",), "day"),
    Pivot(("key",), "level", ODD),
    Pivot((ODD,), "l"),
    Deduplicate(),
    Deduplicate(("key", "level"), "last"),
    Compute(ODD + "2", f"{SHOWN} * 10 / id"),
    KeepRows(f"{SHOWN} > 0 or missing(day)"),
    Snapshot("key", "day", active_days=200),
    History("sales", "key", "day", "cutoff", amount=SHOWN, condition="id > 3", order="id", category="level"),
    History("sales", "id", "day", fixed=date(2024, 5, 1), to="key"),
    Outcome(ODD + "2", "sales", "key", "day", "cutoff", condition=f"{SHOWN} > 0"),
]
every_step = pytest.mark.parametrize("step", EXAMPLES, ids=lambda step: type(step).__name__)


@pytest.fixture(scope="module")
def db():
    with connect() as db:
        yield db


def world(db, seed=0):
    units = {"key": list(range(12)), ODD: [math.inf, *range(11)], "r": list("abcdefghijkl")}
    return {"sales": relation(db, sales(seed=seed)), "units": relation(db, units)}


def checked(db, step, rows, tables, scoring=False):
    applied = step.apply(rows, Setting(db, {name: tables[name] for name in step.tables}.__getitem__, scoring))
    result, before = values(db, applied.rows), values(db, rows)
    assert len({name.lower() for name in result}) == len(result)
    if step.keeps_rows:
        kept = before.keys() - {step.name} if isinstance(step, Compute) else before
        assert all(repr(result[name]) == repr(before[name]) for name in kept)
    if not isinstance(step, Join | Append):  # which only copy values
        made = [value for name in result.keys() - before for value in result[name]]
        assert all(math.isfinite(value) for value in made if isinstance(value, float))
    return applied


def test_every_step_has_an_example():
    assert {type(step) for step in EXAMPLES} == set(TABLE_STEPS)


@every_step
def test_it_is_saved_and_replayed_with_the_same_columns(db, step):
    assert step.title and step.purpose and step.describe() and declared(type(step))
    tables = world(db)
    first = checked(db, step, tables["sales"], tables)
    assert first.notes and db.value(f"SELECT count(*) FROM {first.rows.sql}")
    settled = first.settled or step
    loaded = msgspec.json.decode(msgspec.json.encode(settled), type=AnyTableStep)
    assert loaded == settled
    again = checked(db, loaded, tables["sales"], tables)
    assert repr(values(db, again.rows)) == repr(values(db, first.rows))
    assert (again.settled or loaded) == loaded
    later = world(db, seed=1)
    for scoring in {False, step.replays}:
        assert checked(db, loaded, later["sales"], later, scoring).rows.columns == first.rows.columns


@every_step
def test_thin_data_gives_a_result_or_a_refusal(db, step):
    tables = world(db)

    def thinned(rows):
        blank = ", ".join(f"NULL::{c.sql_type} AS {sql.name(c.name)}" for c in rows.columns)
        nulls = Relation(f"(SELECT * REPLACE ({blank}) FROM {rows.sql})", rows.columns)
        return [rows.where("false"), rows.where(f"{ROW} = 0"), nulls]

    cases = [(rows, tables) for rows in thinned(tables["sales"])]
    cases += [(tables["sales"], {name: rows}) for name in step.tables for rows in thinned(tables[name])]
    for rows, others in cases:
        for scoring in {False, step.replays}:
            result_or_refusal(lambda: checked(db, step, rows, others, scoring))  # noqa: B023


@every_step
def test_bad_settings_give_a_result_or_a_refusal(db, step):
    tables = world(db)
    texts = ["", "no such ' \" name", ROW, "level", "day", ODD, "l"]
    bad = {str: texts, int: [0, 10**12], date: [date.min, date.max], bool: []}
    for field in declared(type(step)):
        for value in [] if field.param.pick == "table" or field.name == "reason" else bad[field.type]:
            change = {field.name: (value, value) if field.many else value}
            result_or_refusal(lambda: checked(db, replace(step, **change), tables["sales"], tables))  # noqa: B023


def result_or_refusal(attempt):
    try:
        attempt()
    except UserError as refusal:
        assert ". " in str(refusal), "a refusal gives the cause, then the remedy"
