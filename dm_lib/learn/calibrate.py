"""Learning how margins map to probabilities."""

import numpy as np

from dm_lib.model.predictor import Calibration


def calibrate(margin: np.ndarray, outcome: np.ndarray) -> Calibration:
    """Platt scaling, with his softened targets so that separable classes still give a finite slope."""
    from scipy.optimize import minimize
    from scipy.special import expit

    positives = outcome.sum()
    target = np.where(outcome == 1, (positives + 1) / (positives + 2), 1 / (len(outcome) - positives + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logit = line[0] * margin + line[1]
        error = expit(logit) - target
        gradient = np.array([np.mean(error * margin), error.mean()])
        return np.mean(np.logaddexp(0, logit) - target * logit), gradient

    bounds = [(0.01, 10), (None, None)]
    best = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12)
    return Calibration(float(best.x[0]), float(best.x[1]))
