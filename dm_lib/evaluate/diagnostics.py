"""Where a model is right and wrong: confusion, ROC, precision and recall, calibration and residuals."""

from dataclasses import dataclass

import numpy as np

from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import Ranking

_POINTS = 200


@dataclass(frozen=True)
class Confusion:
    """Weighted rows, with the actual class down and the predicted one across."""

    counts: np.ndarray

    @property
    def misclassified(self) -> float:
        return float(1 - np.trace(self.counts) / self.counts.sum())

    def sensitivity(self, place: int) -> float | None:
        return _share(self.counts[place, place], self.counts[place].sum())

    def specificity(self, place: int) -> float | None:
        others = np.delete(self.counts, place, axis=0)
        return _share(others.sum() - others[:, place].sum(), others.sum())

    def precision(self, place: int) -> float | None:
        return _share(self.counts[place, place], self.counts[:, place].sum())


def confusion(predictions: Predictions, cutoff: float = 0.5) -> Confusion:
    """Many classes go by the likeliest. Of two, a score of `cutoff` or more predicts the positive one."""
    scores, size = predictions.scores, len(predictions.task.classes)
    predicted = scores.argmax(axis=1) if scores.ndim > 1 else scores >= cutoff
    cells = predictions.outcome.astype(int) * size + predicted
    return Confusion(np.bincount(cells, predictions.weight, size * size).reshape(size, size))


def roc(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates, from the highest score down."""
    others, some = ranking.rows - ranking.hits, _spread(ranking)
    return others[some] / others[-1], ranking.hits[some] / ranking.responders


def precision_recall(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    """Recall and precision, from the highest score down."""
    some = _spread(ranking)[1:]
    return ranking.hits[some] / ranking.responders, ranking.hits[some] / ranking.rows[some]


def average_precision(ranking: Ranking) -> float:
    return float(np.diff(ranking.hits) @ (ranking.hits[1:] / ranking.rows[1:]) / ranking.responders)


def balanced_cutoff(ranking: Ranking) -> float:
    """The score at which sensitivity plus specificity is highest."""
    others = ranking.rows - ranking.hits
    return float(ranking.scores[(ranking.hits / ranking.responders - others / others[-1])[1:].argmax()])


def reliability(ranking: Ranking, groups: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """The mean score and the actual rate or mean in groups of equal size. Ties are shared, as in lift."""
    edges = np.linspace(0, ranking.total, groups + 1)
    expected = np.append(0, np.cumsum(np.diff(ranking.rows) * ranking.scores))
    predicted, actual = (np.diff(np.interp(edges, ranking.rows, each)) for each in (expected, ranking.hits))
    return predicted / edges[1], actual / edges[1]


def adjusted_r2(r2: float, rows: int, features: int) -> float | None:
    return 1 - (1 - r2) * (rows - 1) / (rows - features - 1) if rows > features + 1 else None


def _spread(ranking: Ranking) -> np.ndarray:
    """Enough of the ranking's entries to draw it, closer together at the top."""
    depths = np.linspace(0, 1, _POINTS) ** 2 * ranking.total
    return np.unique(np.searchsorted(ranking.rows, depths).clip(max=len(ranking.rows) - 1))


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
