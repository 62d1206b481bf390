"""Between margins and probabilities: one number a row for two classes, and a row of them for many."""

import numpy as np

SLIGHTEST = 1e-12


def probability(margin: np.ndarray) -> np.ndarray:
    if margin.ndim == 1:
        return np.asarray(1 / (1 + np.exp(-np.clip(margin, -700, 700))))
    raised = np.exp(margin - margin.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def log_odds(chance: np.ndarray, floor: float = SLIGHTEST) -> np.ndarray:
    """The way back. `floor` is added to every class's share, so that none is ruled out."""
    if chance.ndim == 1:
        return np.asarray(np.log((chance + floor) / (np.maximum(1 - chance, 0) + floor)))
    return np.asarray(np.log(chance + floor))
