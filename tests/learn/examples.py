"""Generated rows for learners."""

import numpy as np

from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learner import Fold, Folds

KINDS = {"two classes": ("no", "yes"), "many classes": ("a", "b", "c"), "regression": ()}


def examples(kind="two classes", rows=600, seed=0, formulas=()):
    """`x0`, `x3` and the region matter. Only `x3` has gaps. A formula is Python over `x0` to `x3`."""
    rng = np.random.default_rng(seed)
    numbers, region = rng.normal(size=(rows, 4)).round(1), rng.integers(0, 3, rows)
    signal = 1.5 * numbers[:, 0] + numbers[:, 3] + (region == 1) + rng.normal(0, 0.8, rows)
    outcome = (
        np.digitize(signal, [-0.5, 1.5] if kind == "many classes" else [1]) if KINDS[kind] else 20 + signal
    )
    numbers[rng.random(rows) < 0.2, 3] = np.nan
    named = {f"x{n}": column for n, column in enumerate(numbers.T)}
    columns = [Feature(name, frozenset([name])) for name in named]
    columns += [Feature(f"region = {name}", frozenset(["region"])) for name in ("north", "south", "east")]
    columns += [Feature(text, frozenset(name for name in named if name in text), text) for text in formulas]
    features = np.column_stack([numbers, np.eye(3)[region], *(eval(text, {}, named) for text in formulas)])
    return Examples(
        features, outcome * 1.0, np.ones(rows), rng.integers(0, 2**32, rows), tuple(columns), KINDS[kind], 1
    )


def folds_of(rows, count=3):
    parts = rows.parts(count)
    return Folds([Fold(rows.rows(parts != part), rows.rows(parts == part)) for part in range(count)])
