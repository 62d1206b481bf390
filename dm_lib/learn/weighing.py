"""How much of each model a blend should take."""

import numpy as np

from dm_lib.learn.examples import Examples
from dm_lib.learn.loss import loss, slope

_CAUTION = 10.0  # rows' worth of loss that it costs to put all weight on one model
_LEAST = 0.03


def weigh(margins: np.ndarray, truth: Examples) -> np.ndarray:
    """Shares that sum to 1 and minimise the loss. `margins` has the models in its last dimension.

    A small penalty spreads the weight where the rows cannot tell the models apart.
    """
    from scipy.optimize import minimize

    models = margins.shape[-1]
    even = np.full(models, 1 / models)
    unit, caution = 0.5, _CAUTION / len(truth)
    if not truth.classes and (squared := (margins @ even - truth.outcome) ** 2).any():
        # Where a few large errors make up the loss, the rows say less than their number suggests.
        unit, caution = squared.mean(), caution * max(1, (squared / squared.mean()).var() / 2)

    def objective(shares: np.ndarray) -> tuple[float, np.ndarray]:
        margin = margins @ shares
        gradient = slope(margin, truth).ravel() @ margins.reshape(-1, models)
        return loss(margin, truth) / unit + caution * shares @ shares, gradient / unit + 2 * caution * shares

    whole = {"type": "eq", "fun": lambda shares: shares.sum() - 1, "jac": np.ones_like}
    best = minimize(
        objective, even, jac=True, method="SLSQP", bounds=[(0, 1)] * models, constraints=whole, tol=1e-7
    )
    shares = np.where(best.x >= min(_LEAST, best.x.max()), best.x, 0)
    return np.asarray(shares / shares.sum())
