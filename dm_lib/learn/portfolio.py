"""What the automatic search tries, and in which order.

It holds only trees, curves and lines, so that whatever wins scores quickly and keeps no training rows.
The settings come from cross-validation on the training sides of the benchmark's tables.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dm_lib.learn.combinations import AnyLearner, Chain, Logged
from dm_lib.learn.examples import Examples
from dm_lib.learn.learners.boosting import Boosting
from dm_lib.learn.learners.forest import Forest
from dm_lib.learn.learners.regression import LinearRegression, Logistic
from dm_lib.learn.learners.splines import Splines
from dm_lib.learn.learners.tree import DecisionTree

_LONG = 10_000  # rows
_SKEWED = 0.8


@dataclass(frozen=True)
class Pick:
    learner: AnyLearner
    why: str
    effort: float
    """Its work for each cell of the matrix, where a middling boosting has 1."""


def _boosting(
    leaves: int, rate: float, columns: float, leaf_rows: int = 20, random_cuts: bool = False
) -> Boosting:
    """Sampling rows steadies trees that are small or see few columns, and only blurs the others."""
    rows = 0.8 if leaves < 10 or columns < 0.2 else 1.0
    return Boosting(2000, rate, leaves, leaf_rows, columns, rows, leaf_rows / 4, random_cuts)


_SHALLOW = "Small trees resist noise."
_DEEP = "Large trees find fine interactions."
_SMOOTH = "Random cuts give smoother effects."
_NARROW = "Few columns a tree let weak columns be heard."
_COPIES = "Fully grown random trees recognise near-copies of a row."
_AVERAGED = "A forest errs differently from boosting."
_FLATTER = "Stiffer curves resist noise."


def opening(rows: Examples) -> Iterator[Pick]:
    """Quick, readable models, and two boostings whose length shows how noisy the table is."""
    first, second = _boosting(4, 0.08, 0.4), _boosting(16, 0.08, 0.5, 10, random_cuts=True)
    reasons = _SHALLOW, _SMOOTH
    if len(rows) >= _LONG:
        first, second, reasons = _boosting(32, 0.06, 0.6), _boosting(12, 0.12, 0.25, 5), (_DEEP, _NARROW)
    yield _on_its_scale(Pick(Splines(), "Curves are quick, and often enough.", 0.2), rows)
    yield Pick(first, reasons[0], 1)
    yield _on_its_scale(Pick(second, reasons[1], 1), rows)
    yield Pick(
        Logistic() if rows.classes else LinearRegression(), "It shows what straight lines achieve.", 0.15
    )
    yield Pick(DecisionTree(), "It shows what a few rules achieve.", 0.15)


def sequel(rows: Examples, noisy: bool) -> Iterator[Pick]:
    """The rest, the most promising first."""
    copies = Pick(Forest("extra trees", 100, 1, 0.1, gap_marks=False), _COPIES, 2)
    forest = Pick(Forest("random forest", 80, 8, 0.2), _AVERAGED, 2)
    if noisy:
        yield Pick(_boosting(6, 0.06, 0.3, 10, random_cuts=True), _SMOOTH, 1)
        yield Pick(_boosting(3, 0.08, 0.5), _SHALLOW, 1)
        yield from (forest, Pick(Splines(3, 60), _FLATTER, 0.2))
        yield Pick(_boosting(2, 0.12, 0.5), _SHALLOW, 1)
        yield Pick(_boosting(64, 0.04, 0.35, 10), _DEEP, 1.5)
        yield Pick(_boosting(20, 0.02, 0.5, 40), "Slow learning is steadier.", 2)
        yield Pick(Forest("extra trees", 80, 8, 0.3), _AVERAGED, 2.5)
        return
    short, narrow = len(rows) < _LONG, Pick(_boosting(12, 0.05, 0.15, 5), _NARROW, 1.3)
    deep = Pick(_boosting(100, 0.05, 0.6), _DEEP, 1.3)
    # On a long table, fully grown trees would be too many to export.
    yield from [copies] * (short and bool(rows.classes))
    yield narrow if short else deep
    yield _on_its_scale(Pick(_boosting(20, 0.06, 0.5), "Middling trees suit most tables.", 1), rows)
    yield Pick(Chain((Splines(3, 30), _boosting(8, 0.06, 0.3, 10))), "Trees mend what smooth curves miss.", 2)
    yield _on_its_scale(Pick(_boosting(64, 0.05, 0.35, 5), _DEEP, 1.3), rows)
    yield from [copies] * (short and not rows.classes)
    yield _on_its_scale(Pick(_boosting(48, 0.04, 0.8, 10, random_cuts=True), _SMOOTH, 2.5), rows)
    yield _on_its_scale(deep if short else narrow, rows)
    yield from (Pick(_boosting(32, 0.02, 0.5, 10), "Slow learning is steadier.", 3), forest)


def for_more_rows() -> Iterator[Pick]:
    yield Pick(_boosting(48, 0.1, 0.6, 100), _DEEP, 1)
    yield Pick(_boosting(10, 0.15, 0.4, 100), _SHALLOW, 1)


def _on_its_scale(pick: Pick, rows: Examples) -> Pick:
    """On the log scale, if the target is a skewed amount."""
    amounts = rows.outcome
    if (
        rows.classes
        or amounts.min() < 0
        or np.mean((amounts - amounts.mean()) ** 3) < _SKEWED * amounts.std() ** 3
    ):
        return pick
    return Pick(
        Logged((pick.learner,)), f"{pick.why} The target is skewed, so its logarithm is learned.", pick.effort
    )
