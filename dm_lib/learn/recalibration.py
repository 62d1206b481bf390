"""Putting a model's scores right on recent outcomes, without changing their order."""

from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from dm_lib.learn.calibrate import SLOPES, calibrate
from dm_lib.learn.examples import Examples
from dm_lib.model.links import log_odds
from dm_lib.model.model import Model
from dm_lib.model.predictor import Calibration


@dataclass(frozen=True)
class Corrected:
    model: Model
    scores: np.ndarray
    crossed: np.ndarray
    """Each fold's scores as corrected by what the other folds show. Between folds, their order differs."""
    flat: bool
    """Whether the old scores say nothing of the outcomes, or point the wrong way."""


def corrected(
    model: Model, scores: np.ndarray, outcome: np.ndarray, weight: np.ndarray, fold: np.ndarray, scale: bool
) -> Corrected:
    """With its level put right on these rows, and its scale too if asked. It must not have learned from them."""
    task = model.task
    margin = log_odds(scores) if task.classes else scores
    truth = Examples(np.empty((len(fold), 0)), outcome, weight, fold, (), task.classes, 0)
    line = _line(margin, truth, scale)
    crossed = line.of(margin)
    for own in (fold == number for number in np.unique(fold)):
        if not own.all():
            crossed[own] = _line(margin[~own], truth.rows(~own), scale).of(margin[own])
    old = model.calibration
    both = Calibration(line.slope * old.slope, tuple(line.of(np.array(old.offsets)).tolist()))
    return Corrected(
        replace(model, calibration=both),
        task.scores(line.of(margin)),
        task.scores(crossed),
        line.slope <= SLOPES[0],
    )


def _line(margin: np.ndarray, truth: Examples, scale: bool) -> Calibration:
    if truth.classes:
        return calibrate(margin, truth, SLOPES if scale else (1, 1))
    centre = float(np.average(margin, weights=truth.weight))
    away, level, slope = margin - centre, truth.mean.item(), 1.0
    if scale and (spread := truth.weight @ away**2):
        slope = max(SLOPES[0], float(truth.weight @ (away * (truth.outcome - level)) / spread))
    return Calibration(slope, (level - slope * centre,))
