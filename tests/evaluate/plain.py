"""Small inputs, and profit worked out row by row with none of the product's code."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dm_lib.evaluate.predictions import Predictions
from dm_lib.model.task import Regression, TwoClasses

YES_OR_NO, AMOUNT = TwoClasses("bought", "yes", "no"), Regression("spend")
HITS = [81, 51, 35, 30, 22, 19, 14, 11, 8, 4]


def predicted(score, outcome, weight=None, value=None, task=YES_OR_NO):
    score, outcome, weight, value = (
        None if each is None else np.array(each, float) for each in (score, outcome, weight, value)
    )
    return replace(Predictions.of(task, outcome, score, weight), value=value)


# Ten groups of 200 rows, each with one score.
WORKED = predicted(
    np.repeat(np.arange(10, 0, -1) / 20, 200), np.concatenate([np.arange(200) < n for n in HITS])
)


def acted(score, weight, depth):
    """How much of each row is within the top `depth` share."""
    ties = pd.Series(weight).groupby(np.asarray(score)).sum().sort_index(ascending=False)
    shares = ((depth * ties.sum() - (ties.cumsum() - ties)) / ties).clip(0, 1)
    return shares[np.asarray(score)].to_numpy()


def earned(e, hit, is_acted_on, value=None):
    """What one row earns under the economics `e`."""
    match e.kind:
        case "response":
            return is_acted_on * (hit * e.success_rate * (e.value if value is None else value) - e.cost)
        case "churn":
            saved = e.save_rate * ((e.kept_value if value is None else value) - e.offer_cost)
            return is_acted_on * ((saved if hit else -e.offer_cost) - e.cost)
        case "credit risk":
            return 0 if is_acted_on else -(e.loss if value is None else value) if hit else e.margin
    cells = [
        [e.true_negative, e.false_positive],
        [e.false_negative, e.true_positive if value is None else value],
    ]
    return cells[int(hit)][is_acted_on]


def profit(e, score, outcome, weight, depth, population, value=None):
    rows = zip(
        outcome,
        weight,
        acted(score, weight, depth),
        [None] * len(score) if value is None else value,
        strict=True,
    )
    total = sum(w * (a * earned(e, y, 1, v) + (1 - a) * earned(e, y, 0, v)) for y, w, a, v in rows)
    return total * population / sum(weight) - (e.fixed_cost if depth and e.kind != "credit risk" else 0)
