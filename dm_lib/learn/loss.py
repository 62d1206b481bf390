"""The one loss that tuning and blending minimise, whatever figure the models are ranked by afterwards."""

import numpy as np

from dm_lib.learn.examples import Examples
from dm_lib.model.links import probability


def loss(margin: np.ndarray, truth: Examples) -> float:
    """Log loss for classes, and the mean squared error for amounts."""
    if truth.many:
        top = margin.max(axis=1)
        own = margin[np.arange(len(margin)), truth.outcome.astype(int)]
        each = top + np.log(np.exp(margin - top[:, None]).sum(axis=1)) - own
    elif truth.classes:
        each = np.logaddexp(0, margin) - truth.outcome * margin
    else:
        each = (margin - truth.outcome) ** 2
    return float(each @ truth.weight / truth.weight.sum())


def slope(margin: np.ndarray, truth: Examples) -> np.ndarray:
    """How the loss changes with each margin."""
    error = probability(margin) - truth.targets if truth.classes else 2 * (margin - truth.outcome)
    return np.asarray((error.T * truth.weight).T / truth.weight.sum())


def loss_name(truth: Examples) -> str:
    return "log loss" if truth.classes else "squared error"
