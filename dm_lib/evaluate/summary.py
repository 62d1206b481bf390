"""Predictions reduced to what every measure needs, and the same for each resample of a bootstrap.

Rows fall into blocks by their key, and a resample draws blocks. Scores are pooled into bands for this, so
the cost of a resample does not grow with the rows. Every model meets the same resamples.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import numpy as np

from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking
from dm_lib.model.links import SLIGHTEST

RESAMPLES = 200
CONFIDENCE = 0.95
_BLOCKS = 499
_BANDS = 400


@dataclass(frozen=True)
class Summary:
    """A ranking, and weighted means over the rows. Those that the task has no use for are zero."""

    ranking: Ranking
    log_loss: float = np.nan
    wrong: float = np.nan
    absolute_error: float = np.nan
    squared_error: float = np.nan
    deviation: float = np.nan
    squared_deviation: float = np.nan


@dataclass(frozen=True, eq=False)
class Estimate:
    """A figure, and what it came to in each resample."""

    value: float
    resampled: np.ndarray

    @property
    def interval(self) -> tuple[float, float]:
        low, high = _interval(np.array([self.value]), self.resampled[:, None])[0].tolist()
        return low, high

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference between two models on the same rows, resample by resample."""
        return Estimate(self.value - other.value, self.resampled - other.resampled)


@lru_cache(maxsize=48)
def summarise(predictions: Predictions) -> Summary:
    weight = predictions.weight
    return Summary(predictions.ranking, *(_losses(predictions) @ weight / weight.sum()).tolist())


def estimate(predictions: Predictions, measure: Callable[[Summary], float]) -> Estimate:
    """The exact figure. Its resamples are moved by what pooling the scores into bands changed."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled, *resampled = (_measured(measure, each) for each in _resamples(predictions))
    exact = measure(summarise(predictions))
    return Estimate(exact, np.array(resampled) + (exact - pooled))


def bounds(predictions: Predictions, curve: Callable[[Ranking], np.ndarray]) -> np.ndarray:
    """The intervals of many figures at once: a row for each, with its low and its high end."""
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled, *resampled = (curve(each.ranking) for each in _resamples(predictions))
    exact = curve(predictions.ranking)
    return _interval(exact, np.array(resampled) + (exact - pooled))


def mean(predictions: Predictions, values: np.ndarray) -> Estimate:
    """The weighted mean of any figure that each row has, on the same resamples."""
    block, weight = _blocks(predictions), predictions.weight
    above, below = (_draws() @ np.bincount(block, each, _BLOCKS) for each in (weight * values, weight))
    with np.errstate(invalid="ignore"):
        return Estimate(float(above[0] / below[0]), above[1:] / below[1:])


def _interval(exact: np.ndarray, resampled: np.ndarray) -> np.ndarray:
    """The middle of the resamples that give a figure, stretched to hold the exact one."""
    usable = resampled[np.isfinite(resampled).all(axis=1)]
    tails = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(usable, tails, axis=0) if len(usable) else (exact, exact)
    return np.column_stack([np.minimum(low, exact), np.maximum(high, exact)])


def _measured(measure: Callable[[Summary], float], summary: Summary) -> float:
    """A small table's resample may lack a class."""
    try:
        return measure(summary)
    except ZeroDivisionError:
        return np.nan


def _losses(predictions: Predictions) -> np.ndarray:
    """A row for each mean in `Summary`."""
    outcome, scores, losses = predictions.outcome, predictions.scores, np.zeros((6, len(predictions)))
    if not predictions.task.classes:
        error, deviation = scores - outcome, outcome - outcome.mean()
        losses[2:] = np.abs(error), error**2, deviation, deviation**2
    elif scores.ndim > 1:
        own = scores[np.arange(len(scores)), outcome.astype(int)]
        losses[:2] = -np.log(np.maximum(own, SLIGHTEST)), scores.argmax(axis=1) != outcome
    else:
        own = np.where(outcome == 1, scores, 1 - scores)
        losses[:2] = -np.log(np.maximum(own, SLIGHTEST)), (scores > 0.5) != outcome
    return losses


@lru_cache(maxsize=48)
def _resamples(predictions: Predictions) -> Sequence[Summary]:
    """The rows as they are, then each resample."""
    ranking, weight, hits = predictions.ranking, predictions.weight, predictions.hits
    floors = ranking.scores
    if len(floors) > _BANDS:  # narrower bands at the top, where lift is read
        depths = np.linspace(0, 1, _BANDS + 1)[1:] ** 1.5 * ranking.total
        floors = floors[np.unique(np.searchsorted(ranking.rows[1:], depths).clip(max=len(floors) - 1))]
    band = np.searchsorted(-floors, -predictions.ranked).clip(max=len(floors) - 1)
    block, value = _blocks(predictions), predictions.worth
    cell = block * len(floors) + band

    def running(amounts: np.ndarray) -> np.ndarray:
        table = np.bincount(cell, amounts, _BLOCKS * len(floors)).reshape(_BLOCKS, -1)
        return np.pad(np.cumsum(_draws() @ table, axis=1), ((0, 0), (1, 0)))

    rows, gathered = running(weight), running(weight * hits)
    worth = gathered if value is None else running(weight * hits * value)
    sums = (
        _draws() @ np.array([np.bincount(block, weight * each, _BLOCKS) for each in _losses(predictions)]).T
    )
    return [
        Summary(replace(ranking, scores=floors, rows=n, hits=y, value=v), *(means / n[-1]).tolist())
        for n, y, v, means in zip(rows, gathered, worth, sums, strict=True)
    ]


def _blocks(predictions: Predictions) -> np.ndarray:
    return np.asarray(predictions.unit % _BLOCKS, np.intp)


@cache
def _draws() -> np.ndarray:
    """How often each block is in each resample, after a row of ones."""
    drawn = np.random.default_rng(0).multinomial(_BLOCKS, np.full(_BLOCKS, 1 / _BLOCKS), RESAMPLES)
    return np.vstack([np.ones(_BLOCKS), drawn])
