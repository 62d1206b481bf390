"""Which features are no longer in the units of their column."""

import numpy as np

from dm_lib.explain.background import Background
from dm_lib.model.model import Model


def reexpressed(model: Model, background: Background) -> list[str]:
    """Those that keep an input's name although the recipe scaled, transformed or encoded it."""
    rows, found = background.rows, []
    for name, feature in zip(model.recipe.origins, rows.features.T, strict=True):
        if spread := background.spreads.get(name):
            raw = rows.raw[name].to_numpy().astype(float) if spread.column.numeric else np.inf
            # Capping extremes leaves the unit as it was.
            if np.mean((raw == feature) | np.isnan(raw)) < 0.8:
                found.append(name)
    return found
