"""How closely two columns go together, whether they hold numbers or categories."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dm_lib.profile.results import Link
from dm_lib.profile.sample import Variable, ranks

LEVELS = 100  # rarer ones count as one


def links(variables: Sequence[Variable]) -> list[Link]:
    """The pairs that can be measured, strongest first."""
    ready = {v.name: ranks(v.values) if v.levels is None else v.commonest(LEVELS) for v in variables}
    found = []
    for a, b in combinations(variables, 2):
        x, y = ready[a.name], ready[b.name]
        if a.levels is None and b.levels is None:
            method, strength = "Spearman’s ρ", _spearman(x, y)  # noqa: RUF001
        elif a.levels is None or b.levels is None:
            method, strength = "Correlation ratio", _ratio(y, x) if a.levels is None else _ratio(x, y)
        else:
            method, strength = "Cramér’s V", _cramer(x, y)
        if strength is not None:
            found.append(Link(a.name, b.name, strength, method))
    return sorted(found, key=lambda link: -abs(link.strength))


def _spearman(x: np.ndarray, y: np.ndarray) -> float | None:
    if not (both := ~np.isnan(x + y)).all():
        x, y = ranks(x[both]), ranks(y[both])
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and np.ptp(x) and np.ptp(y) else None


def _ratio(codes: np.ndarray, ranked: np.ndarray) -> float | None:
    """The root of the adjusted R² of the ranks on the levels."""
    known = ~np.isnan(ranked)
    codes, ranked = codes[known], ranked[known]
    rows, totals = np.bincount(codes), np.bincount(codes, ranked)
    levels = np.count_nonzero(rows)
    if not 1 < levels < len(codes) or not np.ptp(ranked):
        return None
    within = ((ranked - totals[codes] / rows[codes]) ** 2).sum() / (len(codes) - levels)
    return math.sqrt(max(0, 1 - within / ranked.var(ddof=1)))


def _cramer(a: np.ndarray, b: np.ndarray) -> float | None:
    """With Bergsma's correction, without which many levels look like a link."""
    n, width = len(a), b.max() + 1
    table = np.bincount(a * width + b, minlength=(a.max() + 1) * width).reshape(-1, width)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2 or max(table.shape) == n:
        return None
    r, k = (size - 1 for size in table.shape)
    phi = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1 - r * k / (n - 1)
    return math.sqrt(min(1, max(0, phi) / min(r - r * r / (n - 1), k - k * k / (n - 1))))
