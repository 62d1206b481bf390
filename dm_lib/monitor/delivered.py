"""What a batch's outcomes came to, beside what the model promised."""

import math
from datetime import date
from typing import Literal

import numpy as np
from msgspec import Struct, field, structs

from dm_lib.evaluate.criteria import Verdict
from dm_lib.evaluate.measures import Code, Skill, skill
from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.links import SLIGHTEST
from dm_lib.monitor.drift import MIN_ROWS

PROMISE_SHARE = 0.2  # a promise may rest on the holdout or the latest period, and so on this few of the rows
_USEFUL_R2, _USEFUL_CORRELATION = 0.01, 0.08

Gauge = Code | Literal["level", "profit"]
"""The level is the response rate, or the mean amount."""


class Loss(Struct, frozen=True):
    """A mean loss per row. `levelled` is what it would be with the level of the outcomes put right."""

    value: float
    levelled: float
    promised: float
    error: float
    """The standard error of the gap to the promise, which is itself an estimate."""


class Amounts(Struct, frozen=True):
    mae: Loss
    rmse: float
    promised_rmse: float
    mean: float
    predicted: float
    bias_error: float
    useful: bool = True
    """False if its validation rows show that it does no better than chance."""

    @property
    def bias(self) -> float:
        """Above zero if the predictions are too high."""
        return self.predicted - self.mean


class Share(Struct, frozen=True):
    """A class's share of the outcomes, and the mean of its scores."""

    name: str
    actual: float
    expected: float


class Classes(Struct, frozen=True):
    log_loss: Loss
    misclassified: float
    promised_misclassified: float
    shares: tuple[Share, ...]
    sample: int
    """The rows that the shares are worth as evidence, given that training saw only so many."""


class Band(Struct, frozen=True):
    """A tenth of the rows by score: their mean score, and their mean outcome with its interval."""

    expected: float
    actual: float
    low: float
    high: float


class Tested(Struct, frozen=True):
    """A success criterion and its figure, in words."""

    criterion: str
    measured: str
    verdict: Verdict


class Delivered(Struct, frozen=True):
    """The plain fields are about the positive class: `expected` sums its scores, and lift is the top tenth's.

    Many classes have `classes` as well, and a regression has only `rows` and `amounts`. Weighted rows
    count as the number of unweighted ones that would be as precise.
    """

    rows: int
    responders: int = 0
    expected: float = 0
    auc: float | None = None
    lift: float | None = None
    promised_auc: float = 0
    promised_lift: float = 0
    classes: Classes | None = None
    amounts: Amounts | None = None
    positive: str = ""
    basis: tuple[int, int] | None = None
    """The responders and the others on whom the promise and the calibration rest."""
    profit: float | None = None
    intervals: dict[Gauge, tuple[float, float]] = field(default_factory=dict)
    bands: tuple[Band, ...] = ()
    criteria: tuple[Tested, ...] = ()
    share: float = 1.0
    """Of the eligible rows, those that have an outcome."""
    scope: str = ""
    """Which rows those are, if they cannot stand for all. The promises are then for such rows."""
    open_until: date | None = None
    campaign: str | None = None
    """One whose contacts are left out, since it changed their outcomes."""
    treatment: str = ""
    """What was done about a change that acting on the list has made to the outcomes."""
    level_counts: bool = True
    shortfall: float | None = None
    """How far the monitoring plan lets lift or MAE trail the promise."""

    @property
    def counts(self) -> bool:
        """Whether they may decide a verdict."""
        return self.rows >= MIN_ROWS and not self.open_until

    def untreated(self, campaign: str, response: bool) -> "Delivered":
        """As measured on those whom a campaign left alone. They respond less than their scores say, by design."""
        intervals = {gauge: ends for gauge, ends in self.intervals.items() if gauge != "profit"}
        return structs.replace(
            self, campaign=campaign, level_counts=not response, profit=None, intervals=intervals, criteria=()
        )

    @property
    def rate(self) -> float:
        return self.responders / max(1, self.rows)

    @property
    def expected_rate(self) -> float:
        return min(1.0, self.expected / max(1, self.rows))


def deliver(batch: Predictions, validation: Predictions, promised: Skill) -> Delivered:
    """`validation` is the model's own, which shows how much its losses vary."""
    task, rows = batch.task, round(_size(batch))
    if not task.classes:
        return Delivered(rows, amounts=_amounts(batch, validation, promised))
    achieved = skill(batch) or {}
    delivered = Delivered(
        rows=rows,
        responders=round(rows * _mean(batch, batch.hits)),
        expected=rows * _mean(batch, task.ranked(batch.scores)),
        auc=achieved.get("auc"),
        lift=achieved.get("lift"),
        promised_auc=promised.get("auc", 0),
        promised_lift=promised.get("lift", 0),
        positive=task.positive or "",
        basis=(
            hits := round(_size(validation) * _mean(validation, validation.hits)),
            round(_size(validation)) - hits,
        ),
    )
    if len(task.classes) == 2:
        return delivered
    return structs.replace(delivered, classes=_classes(batch, validation, promised))


def _amounts(batch: Predictions, validation: Predictions, promised: Skill) -> Amounts:
    outcome, scores = batch.outcome, batch.scores
    mean, predicted = _mean(batch, outcome), _mean(batch, scores)
    misses, usual = scores - outcome, validation.scores - validation.outcome
    # The level may have moved by a sum or, as with inflation, by a factor.
    restored = [outcome + predicted - mean, *([outcome * (predicted / mean)] if mean * predicted > 0 else [])]
    levelled = min(_mean(batch, np.abs(scores - each)) for each in restored)
    error = _error(batch, np.abs(misses), validation, np.abs(usual), PROMISE_SHARE)
    return Amounts(
        mae=Loss(_mean(batch, np.abs(misses)), levelled, promised["mae"], error),
        rmse=math.sqrt(_mean(batch, misses**2)),
        promised_rmse=promised["rmse"],
        mean=mean,
        predicted=predicted,
        bias_error=_error(batch, misses, validation, usual, 1),
        useful=promised["r2"] >= _USEFUL_R2 or _may_rank(validation),
    )


def _may_rank(rows: Predictions) -> bool:
    """A few huge amounts can leave a sound model with no R², so its rank correlation gets the benefit of the doubt."""
    from scipy.stats import spearmanr

    if not (np.ptp(rows.scores) and np.ptp(rows.outcome)):
        return False
    return bool(
        spearmanr(rows.scores, rows.outcome).statistic + 2 / math.sqrt(len(rows)) >= _USEFUL_CORRELATION
    )


def _classes(batch: Predictions, validation: Predictions, promised: Skill) -> Classes:
    actual, usual, losses = _shares(batch), _shares(validation), _surprise(batch)
    # Weighing each class back to its share in training undoes a change in the mix.
    mix = usual[places := batch.outcome.astype(int)] / actual[places] * batch.weight
    levelled = float(np.average(losses, weights=mix)) if mix.any() else _mean(batch, losses)
    error = _error(batch, losses, validation, _surprise(validation), PROMISE_SHARE)
    expected = np.average(batch.scores, 0, batch.weight)
    return Classes(
        log_loss=Loss(_mean(batch, losses), levelled, promised["log_loss"], error),
        misclassified=_mean(batch, batch.scores.argmax(axis=1) != batch.outcome),
        promised_misclassified=promised["misclassified"],
        shares=tuple(map(Share, batch.task.classes, actual.tolist(), expected.tolist())),
        sample=round(1 / (1 / _size(batch) + 1 / _size(validation))),
    )


def _error(
    batch: Predictions, values: np.ndarray, validation: Predictions, usual: np.ndarray, share: float
) -> float:
    """The larger variance of the two serves both, since a small sample often lacks the rare large values."""
    sides = (batch, values), (validation, usual)
    variance = max(_mean(rows, (each - _mean(rows, each)) ** 2) for rows, each in sides)
    return math.sqrt(variance * (1 / _size(batch) + 1 / (share * _size(validation))))


def _surprise(rows: Predictions) -> np.ndarray:
    own = rows.scores[np.arange(len(rows)), rows.outcome.astype(int)]
    return np.asarray(-np.log(np.maximum(own, SLIGHTEST)))


def _shares(rows: Predictions) -> np.ndarray:
    totals = np.bincount(rows.outcome.astype(int), rows.weight, len(rows.task.classes))
    return np.asarray(totals / totals.sum())


def _mean(rows: Predictions, values: np.ndarray) -> float:
    return float(np.average(values, weights=rows.weight))


def _size(rows: Predictions) -> float:
    """Kish's effective sample size."""
    return float(rows.weight.sum() ** 2 / (rows.weight @ rows.weight))
