"""Rows on which a translation of a model is likeliest to go wrong: gaps, new levels and exact thresholds."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import numpy as np

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.expr import Bands, Call, Const, Expr, If, Lookup, Sum, reads
from dm_lib.core.table import Column, Relation
from dm_lib.model.families.linear import Additive, Curve
from dm_lib.model.families.rules import Condition, Multiway, Node, RuleList
from dm_lib.model.families.trees import Trees
from dm_lib.model.model import Model
from dm_lib.model.predictor import Chained, Mapped, Narrowed, PerClass, Predictor, Weighted
from dm_lib.prepare.recipe import conform

_BASE_ROWS = 200
_CUTS_IN_ALL = 200
_CUTS_A_COLUMN = 20
_FAR = 1e9
_EPOCH = datetime(1970, 1, 1)
_FURTHEST_DAY = 50_000  # from 1970, either way
_ODD_TEXTS = ("", " ", "never seen", 'O’Neil\'s \\ "İß" <&>')


def edge_rows(db: Db, model: Model, sample: Relation) -> Relation:
    """A temporary table of the model's inputs, in the sample's types, which needs at least one row.

    Each row is one of the sample's with one cell changed, but for the last, which is all gaps.
    """
    import pyarrow as pa

    rows = conform(sample, model.inputs)
    base = db.rows(f"{rows.query} LIMIT {_BASE_ROWS}")
    cuts, most = _raw_cuts(model), min(_CUTS_A_COLUMN, 1 + _CUTS_IN_ALL // len(rows.columns))
    made: list[Sequence[object]] = []
    for place, column in enumerate(rows.columns):
        seen = [row[place] for row in base if row[place] is not None]
        for value in dict.fromkeys([None, *_values(column, seen, _spread(cuts[column.name], most))]):
            row = base[len(made) % len(base)]
            made.append([*row[:place], value, *row[place + 1 :]])
    made.append([None] * len(rows.columns))
    db.register("edge_cells", pa.table({str(n): cells for n, cells in enumerate(zip(*made, strict=True))}))
    cells = (f'"{n}"::{c.sql_type} AS {sql.name(c.name)}' for n, c in enumerate(rows.columns))
    db.run(f"CREATE OR REPLACE TEMP TABLE edge_rows AS SELECT {', '.join(cells)} FROM edge_cells")
    return Relation("edge_rows", rows.columns)


def children(expr: Expr) -> Sequence[Expr]:
    match expr:
        case Call(_, inner) | Sum(_, _, inner):
            return inner
        case If(test, then, otherwise):
            return test, then, otherwise
        case Lookup(arg) | Bands(arg):
            return (arg,)
    return ()


def parts(expr: Expr) -> Iterator[Expr]:
    """The expression and everything in it."""
    yield expr
    for child in children(expr):
        yield from parts(child)


def expressions(model: Model) -> list[Expr]:
    """Those of the recipe and of the population filter."""
    found = [output.expr for transform in model.recipe.transforms for output in transform.outputs]
    return [*found, model.population.test] if model.population else found


def _values(column: Column, seen: Sequence[object], cuts: Sequence[float]) -> Sequence[object]:
    match column.type:
        case "text":
            usual = [*dict.fromkeys(map(str, seen))][:2]
            return [*_ODD_TEXTS, *(odd for text in usual for odd in (f" {text.upper()}\u00a0", f"{text}\t"))]
        case "boolean":
            return [True, False]
        case "integer":
            near = (math.floor(cut) + step for cut in cuts if abs(cut) < _FAR for step in (-1, 0, 1))
            return [0, int(_FAR), -int(_FAR), *near]
        case "number":
            # The neighbours of zero are too small for some engines to multiply.
            beside = (math.nextafter(cut, side) for cut in cuts if cut for side in (-math.inf, math.inf))
            return [0.0, _FAR, -_FAR, *cuts, *beside]
    days = [-0.5, 11_016.0, *(cut for cut in cuts if abs(cut) < _FURTHEST_DAY)]  # before 1970; a leap day
    moments = [_EPOCH + timedelta(days=day + step) for day in days for step in (0, 1)]
    return [moment.date() for moment in moments] if column.type == "date" else moments


def _spread(cuts: Sequence[float], most: int) -> list[float]:
    """The first few, which most rows meet, and others from all over."""
    distinct = [*dict.fromkeys(cut for cut in cuts if abs(cut) < 1e30)]
    first, rest = distinct[: most // 2], distinct[most // 2 :]
    return first + rest[:: max(1, math.ceil(len(rest) / (most - most // 2)))]


def _raw_cuts(model: Model) -> dict[str, list[float]]:
    """For each raw column, the numbers that it, or a feature made from it alone, is compared with."""
    cuts = defaultdict[str, list[float]](list)
    for expr in expressions(model):
        for part in parts(expr):
            if numbers := _compared(part):
                for name in reads(part):
                    cuts[name] += numbers
    origins = list(model.recipe.origins.values())
    for feature, thresholds in _cuts(model.predictor, range(len(origins))):
        if feature is not None and len(origins[feature]) == 1:
            cuts[min(origins[feature])] += thresholds
    return cuts


def _compared(expr: Expr) -> list[float]:
    match expr:
        case Call("equals" | "less" | "at_most", args):
            return [arg.value for arg in args if isinstance(arg, Const) and isinstance(arg.value, float)]
        case Lookup(_, numbers) | Bands(_, numbers):
            return [number for number in numbers if not isinstance(number, str)]
    return []


def _cuts(predictor: Predictor, places: Sequence[int | None]) -> Iterator[tuple[int | None, Sequence[float]]]:
    """Each feature's thresholds. `places` says which of the recipe's features the predictor's are."""
    match predictor:
        case PerClass(members) | Weighted(members):
            for member in members:
                yield from _cuts(member, places)
        case Mapped(part):
            yield from _cuts(part, places)
        case Narrowed(part, features):
            yield from _cuts(part, [places[n] if n < len(places) else None for n in features])
        case Chained(first, second):
            yield from (*_cuts(first, places), *_cuts(second, places))
        case _:
            yield from ((places[n], cuts) for n, cuts in _own_cuts(predictor) if n < len(places))


def _own_cuts(family: Predictor) -> Iterator[tuple[int, Sequence[float]]]:
    conditions: Sequence[Condition] = ()
    match family:
        case Trees():
            splits = family.left.values != family.right.values
            features, thresholds = family.feature.values[splits], family.threshold.values[splits]
            yield from ((n, thresholds[features == n].tolist()) for n in np.unique(features).tolist())
        case Additive(_, terms):
            yield from ((t.feature, t.knots if isinstance(t, Curve) else t.edges) for t in terms)
        case Multiway(root):
            conditions = _conditions(root)
        case RuleList(rules):
            conditions = [each for rule in rules for each in rule.all_of]
    yield from ((c.feature, [cut for cut in (c.low, c.high) if cut is not None]) for c in conditions)


def _conditions(node: Node) -> list[Condition]:
    return [*node.any_of, *(each for child in node.children for each in _conditions(child))]
