"""What every step of a recipe must do. `check(step)` takes a step that names columns of `people()`."""

from datetime import datetime, timedelta

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import declared
from dm_lib.core.table import DRAW, OUTCOME, ROW, Column, Relation
from dm_lib.prepare.recipe import FINISHING, FittedRecipe, fit_recipe
from tests.support import TYPES

AWKWARD = 'it\'s "a.b" [0] $x'
LEVELS = ["North", "north ", "South", "East", "O'Brien; --", "unknown"]


def people(rows=400, seed=0):
    """Numbers `x`, `y`, `n` and AWKWARD; text `region`, `shop`, `code` and `digits`; dates `born` and `seen`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    start = datetime(2020, 1, 1)
    frame = pd.DataFrame(
        {
            "x": x,
            "y": x * 30 + rng.normal(100, 20, rows),
            "n": rng.choice([0, 1, 2, 3, 999], rows),
            AWKWARD: rng.lognormal(3, 1, rows),
            "region": rng.choice(LEVELS, rows),
            "shop": [f"s{k}" for k in rng.zipf(1.5, rows) % 40],
            "code": [f"{'AB'[k % 2]}-{k}" for k in rng.integers(0, 6, rows)],
            "digits": [str(k) for k in rng.integers(0, 50, rows)],
            "born": [start - timedelta(days=int(k)) for k in rng.integers(7000, 30000, rows)],
            "seen": [start + timedelta(hours=int(k)) for k in rng.integers(0, 20000, rows)],
        }
    )
    frame = frame.astype({"n": "Int64"}).mask(rng.random(frame.shape) < 0.06)
    frame.loc[:1, "y"] = [np.inf, -np.inf]
    return frame.assign(**{OUTCOME: (x + rng.normal(size=rows) > 0.8) * 1.0})


def relation(db, frame, name="given"):
    """The frame as training rows. Its OUTCOME column, if any, is the target."""
    working = {
        ROW: frame.index.to_numpy(np.int64),
        DRAW: (frame.index.to_numpy(np.int64) * 2654435761) % 2**32,
    }
    data = pa.Table.from_pandas(
        frame.assign(**{OUTCOME: frame.get(OUTCOME, 0.0)}, **working), preserve_index=False
    )
    db.register("frame", data)
    db.run(f"CREATE OR REPLACE TABLE {name} AS FROM frame")
    types = TYPES | {
        pa.large_string(): "text",
        pa.timestamp("ns"): "timestamp",
        pa.timestamp("s"): "timestamp",
    }
    own = [field for field in data.schema if field.name not in (ROW, DRAW, OUTCOME)]
    return Relation(name, tuple(Column(field.name, types[field.type]) for field in own))


def prepared(steps, frame, new=None):
    """The training rows after the steps, or else the `new` rows after the fitted recipe."""
    with connect() as db:
        result = fit_recipe(db, steps, relation(db, frame))
        rows = result.rows if new is None else result.recipe.apply(relation(db, new, "new"))
        return db.frame(f"FROM {rows.sql}" if new is None else rows.query)


def fitted(step, frame):
    with connect() as db:
        return fit_recipe(db, [step], relation(db, frame)).steps[0].fit


def check(step):
    assert (
        step.title and step.purpose and step.group and step.stage and step.describe() and declared(type(step))
    )
    assert msgspec.json.decode(msgspec.json.encode(step), type=type(step)) == step
    frame = people()
    with connect() as db:
        everyone = relation(db, people(500).pipe(lambda more: pd.concat([frame, more[400:]])), "everyone")
        result = fit_recipe(db, [step], everyone.where(f"{ROW} < 400"))
        fit, recipe = result.steps[0].fit, result.recipe
        assert fit.keep or fit.transform.outputs or fit.transform.drops, "the example does nothing"
        assert not (result.steps[0].unknown or result.steps[0].unsuited)
        _held_out_rows_change_nothing(db, step, frame, recipe, db.rows(f"FROM {result.rows.sql}"))
        stored = msgspec.json.decode(msgspec.json.encode(recipe), type=FittedRecipe)
        assert stored == recipe
        _replays(db, stored, result.rows.columns)
        _survives_bad_training_rows(db, step, frame)


def _held_out_rows_change_nothing(db, step, frame, recipe, rows):
    other = relation(db, pd.concat([frame, people(900, seed=5)[400:]]), "other")
    again = fit_recipe(db, [step], other.where(f"{ROW} < 400"))
    assert again.recipe == recipe and db.rows(f"FROM {again.rows.sql}") == rows


def _replays(db, recipe, columns):
    """One row for each row, alone as in a batch, with nothing infinite, whatever the new rows hold."""
    new = people(30, seed=1)
    new.loc[2, :] = None
    new.loc[3, ["x", "y", AWKWARD]] = [np.inf, 1e308, -1e308]
    new.loc[4, ["region", "shop", "code", "digits"]] = ["Mars", "", "no separator", "inf"]
    new.loc[5, ["x", AWKWARD]] = [-50.0, 0.0]
    given = relation(db, new.iloc[:, ::-1].rename(columns={"x": "X"}), "new")
    rows = recipe.apply(given)
    assert rows.columns == columns
    batch = db.rows(rows.query)
    assert len(batch) == 30 and all(np.isfinite(v) for row in batch for v in row if isinstance(v, float))
    for n in range(7):
        assert db.rows(recipe.apply(given.where(f"{ROW} = {n}")).query) == [batch[n]]
    assert db.rows(recipe.apply(given.where("false")).query) == []


def _survives_bad_training_rows(db, step, frame):
    """Each of these is fitted or refused with a message, and what is fitted can feed a model."""
    rows = relation(db, frame, "whole")
    blank = ", ".join(f"NULL::{column.sql_type} AS {sql.name(column.name)}" for column in rows.columns)
    same = ", ".join(
        f"max({sql.name(column.name)}) OVER () AS {sql.name(column.name)}" for column in rows.columns[2:]
    )
    cases = [
        rows.where("false"),
        rows.where(f"{ROW} = 7"),
        rows.where(f"{OUTCOME} = 0"),
        Relation(f"(SELECT * REPLACE ({blank}) FROM whole)", rows.columns),
        Relation(f"(SELECT * REPLACE (1.0::DOUBLE AS x, 2.0::DOUBLE AS y, {same}) FROM whole)", rows.columns),
        Relation("(SELECT * REPLACE (x * 1e307 AS x) FROM whole)", rows.columns),
    ]
    for case, has_target in [*((case, True) for case in cases), (rows, False)]:
        try:
            result = fit_recipe(db, [step, *FINISHING[: 2 if has_target else 0]], case, has_target)
        except UserError:
            continue
        stored = msgspec.json.decode(msgspec.json.encode(result.recipe), type=FittedRecipe)
        assert len(db.rows(stored.apply(rows).query)) == len(frame)
