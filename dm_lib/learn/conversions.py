"""What several learners share in turning a library's result into a plain predictor."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned
from dm_lib.model.arrays import Array, bounded
from dm_lib.model.families.linear import Additive
from dm_lib.model.families.scaled import Scale
from dm_lib.model.families.trees import Tree
from dm_lib.model.links import log_odds
from dm_lib.model.predictor import PerClass, Predictor

_TAIL = 0.005
_ROWS_FOR_LIMITS = 20_000


def joined(parts: Sequence[Predictor]) -> Predictor:
    """The only predictor, or one for each class."""
    return parts[0] if len(parts) == 1 else PerClass(tuple(parts))


def constant(examples: Examples) -> Learned:
    """The overall rates or mean, whatever the features."""
    margin = log_odds(examples.mean) if examples.classes else examples.mean
    return Learned(joined([Additive(value, ()) for value in margin.ravel().tolist()]))


def in_single_precision(features: np.ndarray) -> np.ndarray:
    """Features as scikit-learn's trees read them."""
    return bounded(features).astype(np.float32)


def plain_tree(nodes: Any, value: np.ndarray) -> Tree:
    """From the `tree_` of a scikit-learn estimator, with these values at its nodes."""
    leaf, own = nodes.children_left < 0, np.arange(nodes.node_count)
    return Tree(
        feature=np.maximum(nodes.feature, 0),
        threshold=in_double_precision(nodes.threshold),
        null_left=nodes.missing_go_to_left,
        left=np.where(leaf, own, nodes.children_left),
        right=np.where(leaf, own, nodes.children_right),
        value=value,
    )


def in_double_precision(thresholds: np.ndarray) -> np.ndarray:
    """Thresholds that split doubles as scikit-learn does, which rounds them to single precision first."""
    with np.errstate(over="ignore"):
        below = in_single_precision(thresholds)
        below = np.where(below > thresholds, np.nextafter(below, np.float32(-np.inf)), below)
        halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
        last = np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
    return np.where(thresholds >= np.finfo(np.float32).max, np.finfo(float).max, last)


def common_scale(examples: Examples, stretch: Callable[[np.ndarray], np.ndarray] | None = None) -> Scale:
    """Numbers get a spread of 1, with their extremes held in. A 0/1 feature keeps its step of 1.

    `stretch` gives a further factor for each feature, from the rows scaled so far.
    """
    sample = np.sort(bounded(examples.features[:_ROWS_FOR_LIMITS]), axis=0)
    present, each = (~np.isnan(sample)).sum(axis=0), np.arange(sample.shape[1])

    def limits(tail: float) -> list[np.ndarray]:
        skipped = (present * tail).astype(int)
        return [np.nan_to_num(sample[place, each]) for place in (skipped, present - 1 - skipped)]

    (low, high), (least, most) = limits(_TAIL), limits(0)
    low, high = np.where(low == high, least, low), np.where(low == high, most, high)
    held = np.clip(sample, low, high)
    centre = np.nansum(held, axis=0) / np.maximum(present, 1)
    spread = np.sqrt(np.nansum((held - centre) ** 2, axis=0) / np.maximum(present, 1))
    two_valued = ((held == low) | (held == high) | np.isnan(held)).all(axis=0)
    unit = np.where(two_valued, high - low, spread)
    factor = np.divide(1, unit, out=np.zeros_like(unit), where=unit > 1e-100)
    scale = Scale(*map(Array.of, (low, high, centre, factor)))
    if stretch:
        return Scale(
            scale.low, scale.high, scale.centre, Array.of(factor * stretch(scale.of(examples.features)))
        )
    return scale


def ridge(design: np.ndarray, examples: Examples, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights, with a column for each output, and intercepts of a penalised linear or logistic regression."""
    import warnings

    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression, Ridge

    examples.tick()
    # Stopping short only shrinks the weights a little, and validation measures the result.
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    model = LogisticRegression(C=1 / penalty, max_iter=200, tol=2e-4) if examples.classes else Ridge(penalty)
    model.fit(design, examples.outcome, sample_weight=examples.weight)
    return np.atleast_2d(model.coef_).T.astype(float), np.atleast_1d(model.intercept_).astype(float)
