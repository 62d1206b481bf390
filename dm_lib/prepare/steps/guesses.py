"""Predicting a column from the others with a small tree, which stays within the values that it has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dm_lib.core.expr import Const, Expr, If, Ref, call, flag, reads
from dm_lib.core.table import Column
from dm_lib.prepare.step import CARRIED, Training, Transform
from dm_lib.prepare.steps.changes import is_text, made
from dm_lib.prepare.steps.figures import shrinking
from dm_lib.prepare.steps.levels import Level, among, count_levels, matched, translated

FEWEST_ROWS, MOST_ROWS = 2_000, 5_000
MOST_CELLS = 100_000  # rows times trees
MOST_CLASSES = 30  # the levels that can be predicted
MOST_FLAGS = 10  # the levels of each column that can predict
MOST_PREDICTORS = 8
MOST_LEAVES = 32
LEAF_ROWS = 10
WORTHWHILE = 12  # a split must remove this many rows' worth of impurity, which noise seldom does


@dataclass(frozen=True)
class _Predictor:
    """A number, or the flag of a level. Trees meet its ranks, which are exact even in single precision."""

    source: str
    expr: Expr
    values: np.ndarray
    ranks: np.ndarray


def guess(training: Training, columns: Sequence[Column]) -> list[tuple[Expr, list[str]]]:
    """For each column, an expression that predicts it, and the columns that this reads."""
    if not columns:
        return []
    texts = list(filter(is_text, training.rows.columns))
    levels = {
        c: found.present for c, found in zip(texts, count_levels(training, texts, MOST_CLASSES), strict=True)
    }
    sample = _sample(training, levels, min(MOST_ROWS, max(FEWEST_ROWS, MOST_CELLS // len(columns))))
    predictors = [p for c, values in sample.items() for p in _predictors(c, values, levels.get(c))]
    ranks = np.array([p.ranks for p in predictors], np.float32).reshape(-1, len(sample[columns[0]])).T
    directions = _directions(ranks)
    trees = [_tree(column, sample[column], levels.get(column), predictors, directions) for column in columns]
    return [(tree, sorted(reads(tree))) for tree in trees]


def _sample(training: Training, levels: dict[Column, list[Level]], rows: int) -> dict[Column, np.ndarray]:
    """Every column as numbers: a level as its place among the commonest."""
    numbers = []
    for column in training.rows.columns:
        places = [(level.key, float(n)) for n, level in enumerate(levels.get(column, ()))]
        expr = translated(matched(column), places, None) if column in levels else _number(column)
        numbers.append(made(column.name, expr))
    coded = replace(training, rows=Transform(tuple(numbers)).apply(training.rows, CARRIED))
    return dict(zip(training.rows.columns, coded.sample(coded.rows.columns, rows).values.T, strict=True))


def _number(column: Column) -> Expr:
    return call("days", Ref(column.name)) if column.temporal else Ref(column.name)


def _predictors(column: Column, values: np.ndarray, levels: list[Level] | None) -> Iterator[_Predictor]:
    if levels is not None:
        for n, level in enumerate(levels[:MOST_FLAGS]):
            yield _Predictor(
                column.name, flag(among(matched(column), [level.key])), np.arange(2.0), values == n
            )
    elif len(present := np.sort(values[~np.isnan(values)])):
        median = float(present[len(present) // 2])
        distinct, ranks = np.unique(np.nan_to_num(values, nan=median), return_inverse=True)
        yield _Predictor(column.name, call("coalesce", _number(column), Const(median)), distinct, ranks)


def _tree(
    column: Column,
    values: np.ndarray,
    levels: list[Level] | None,
    every: list[_Predictor],
    directions: np.ndarray,
) -> Expr:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    known = ~np.isnan(values)
    if not known.any():
        return Const(None)
    scale = 1.0 if levels else shrinking(float(np.abs(values[known]).max()))
    wanted = values[known] * scale
    signals = (wanted[:, None] == np.arange(min(len(levels), MOST_FLAGS))) if levels else wanted[:, None]
    spread = float(signals.var(axis=0).sum())
    chosen = [n for n in _by_relevance(directions[known], signals) if every[n].source != column.name][
        :MOST_PREDICTORS
    ]

    def typical(rows: np.ndarray) -> Const:
        if levels:
            return Const(levels[np.bincount(rows.astype(int)).argmax()].usual)
        return Const(float(rows.mean().clip(rows.min(), rows.max())) / scale)

    if not (chosen and spread):
        return typical(wanted)
    tree = (DecisionTreeClassifier if levels else DecisionTreeRegressor)(
        max_leaf_nodes=MOST_LEAVES, min_samples_leaf=LEAF_ROWS, random_state=0
    )
    inputs = np.array([every[n].ranks[known] for n in chosen], np.float32).T
    # Numbers are standardised, since scikit-learn takes a tiny variance for none.
    outputs = wanted if levels else (wanted - wanted.mean()) / spread**0.5
    tree.fit(inputs, outputs)
    return _branch(tree.tree_, 0, [every[n] for n in chosen], inputs, wanted, typical)


def _directions(values: np.ndarray) -> np.ndarray:
    """The columns, centred and of length 1, so that their products are correlations."""
    centred = values - values.mean(axis=0)
    return np.asarray(centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30), np.float32)


def _by_relevance(directions: np.ndarray, signals: np.ndarray) -> list[int]:
    """The predictors, by their strongest correlation with any of the signals."""
    strength = np.abs(np.einsum("ij,ik->kj", directions, _directions(signals))).max(axis=0)
    return list(np.argsort(-strength.round(3), kind="stable").tolist())


def _branch(
    tree: Any,
    node: int,
    predictors: list[_Predictor],
    ranks: np.ndarray,
    wanted: np.ndarray,
    typical: Callable[[np.ndarray], Expr],
) -> Expr:
    """The tree below a node, without the splits that gain little or change nothing."""
    sides = tree.children_left[node], tree.children_right[node]
    leaf = typical(wanted)
    if sides[0] < 0:
        return leaf
    predictor, last = predictors[tree.feature[node]], int(tree.threshold[node])
    left = ranks[:, tree.feature[node]] <= last
    impurity = tree.impurity * tree.n_node_samples
    if impurity[node] - impurity[list(sides)].sum() < WORTHWHILE * tree.impurity[node]:
        return leaf
    low, high = (
        _branch(tree, side, predictors, ranks[rows], wanted[rows], typical)
        for side, rows in zip(sides, (left, ~left), strict=True)
    )
    test = call("at_most", predictor.expr, Const(float(predictor.values[last])))
    return low if low == high else If(test, low, high)
