"""Learning how margins map to probabilities."""

import numpy as np

from dm_lib.learn.examples import Examples
from dm_lib.model.links import log_odds, probability
from dm_lib.model.predictor import Calibration

SLOPES = (0.01, 10.0)


def calibrate(margin: np.ndarray, truth: Examples, slopes: tuple[float, float] = SLOPES) -> Calibration:
    """Platt scaling, with his softened targets so that separable classes still give a finite slope.

    Many classes share the slope, and have an offset each. Amounts are left as they are.
    """
    from scipy.optimize import minimize

    if not truth.classes:
        return Calibration()
    count, own = len(truth.classes), truth.outcome.astype(int)
    doubt = 1 / (np.bincount(own, minlength=count) + 2)[own, None]
    softened = np.where(np.eye(count, dtype=bool)[own], 1 - doubt, doubt / (count - 1))
    target, share = softened if truth.many else softened[:, 1], truth.weight / truth.weight.sum()

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logit = line[0] * margin + line[1:]
        chance = probability(logit)
        each = (
            -(target * log_odds(chance)).sum(axis=1)
            if truth.many
            else np.logaddexp(0, logit) - target * logit
        )
        error = (chance - target).T * share
        return each @ share, np.append((error * margin.T).sum(), error.sum(axis=-1))

    start = [1.0] + [0.0] * (count if truth.many else 1)
    bounds = [slopes, *[(None, None)] * (len(start) - 1)]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x.tolist()
    return Calibration(best[0], tuple(best[1:]))
