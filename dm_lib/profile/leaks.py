"""Columns that reproduce the target almost exactly, alone or together. Strength alone is not a leak."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct

from dm_lib.core.words import listing
from dm_lib.profile.outcome import Outcome
from dm_lib.profile.sample import Variable, ranks

MISTAKES = 0.02  # wrong rows, as a share of the rarer class
PAIR_MISTAKES = 0.005
RANK_CORRELATION = 0.999
TOLERANCE = 0.01  # of a numeric target's typical distance from its median
WITHIN = 0.95  # the share of rows that must be within the tolerance
FORMULA_ROWS = 4_000
# How many of the most informative columns are searched at all, compared by size, and looked up in pairs.
SEARCHED, COMPARED, PAIRED = 300, 60, 8


class Leak(Struct, frozen=True):
    column: str
    reason: str  # a sentence


def find_leaks(variables: Sequence[Variable], outcome: Outcome) -> tuple[Leak, ...]:
    """The leaks among `variables`, which come with the most informative first."""
    if not _enough(outcome, len(variables)):
        return ()
    # An amount is often zero unless something happened, and a column may give away whether it did.
    happened = outcome.whether(outcome.values != 0)
    often_zero = not outcome.names and happened.values.mean() < 0.8 and _enough(happened, len(variables))
    variables = variables[:SEARCHED]
    leaks = {}
    singled = (
        [pair for pair in outcome.against_the_rest() if _enough(pair[1], len(variables))]
        if outcome.many
        else []
    )
    for variable in variables:
        if outcome.binary:
            reason = _gives_class(variable, outcome, "the target")
        elif outcome.many:
            reason = _gives_classes(variable, outcome, singled)
        else:
            reason = _gives_class(variable, happened, "whether the target is zero") if often_zero else None
            reason = reason or _gives_amount(variable, outcome)
        if reason:
            leaks[variable.name] = reason
    while found := next(_together([v for v in variables if v.name not in leaks], outcome), None):
        names, how = found
        for name in names:
            others = [other for other in names if other != name]
            leaks[name] = f"Together with {listing(others)}, it {how}." if others else f"It {how}."
    return tuple(Leak(*leak) for leak in leaks.items())


def _enough(outcome: Outcome, columns: int) -> bool:
    """Whether there are so many rows that no column would match the target by luck."""
    rows = len(outcome.values)
    rest = rows - int(np.bincount(outcome.classes).max())
    arrangements = math.lgamma(rows + 1) - math.lgamma(rest + 1) - math.lgamma(rows - rest + 1)
    return arrangements > math.log(200 * max(columns, 1))


def _allowance(outcome: Outcome, share: float) -> float:
    """A share of the rows outside the commonest class: of two, the rarer's."""
    rows = np.bincount(outcome.classes, outcome.weights)
    return float(share * (rows.sum() - rows.max()))


def _splits(flag: np.ndarray, outcome: Outcome, share: float = MISTAKES) -> bool:
    """Whether the flag, or its opposite, is the target."""
    wrong = (outcome.weights * (flag != outcome.values)).sum()
    return bool(min(wrong, outcome.weights.sum() - wrong) <= _allowance(outcome, share))


def _looks_up(codes: np.ndarray, outcome: Outcome, share: float = MISTAKES) -> bool:
    """Whether the class of a bin in one half of the rows is its class in the other."""
    cells, width = 2 * codes + outcome.half, outcome.classes.max() + 1
    table = np.bincount(cells * width + outcome.classes, outcome.weights, 2 * (codes.max() + 1) * width)
    overall = np.bincount(outcome.classes, outcome.weights)
    guesses = (table.reshape(-1, width) + 1e-9 * overall / overall.sum()).argmax(axis=1)
    wrong = guesses[cells ^ 1] != outcome.classes
    return bool((outcome.weights * wrong).sum() <= _allowance(outcome, share))


def _gives_class(variable: Variable, outcome: Outcome, target: str) -> str | None:
    x = variable.values
    if _splits(np.isnan(x), outcome):
        return f"Whether it is missing gives {target} almost exactly."
    if variable.levels is None:
        if _splits(np.nan_to_num(x) != 0, outcome):
            return f"Whether it is zero gives {target} almost exactly."
        if (cut := _best_cut(x, outcome)) is not None:
            return f"Whether it is above {variable.text(cut)} gives {target} almost exactly."
    else:
        # A reason or a reference may have too many levels to look up, and one level for “none”.
        codes = variable.binned(0).codes
        if any(_splits(codes == np.bincount(codes[outcome.classes == c]).argmax(), outcome) for c in (0, 1)):
            return f"Its value gives {target} almost exactly."
    if _looks_up(variable.binned(50).codes, outcome):
        return f"Its value gives {target} almost exactly."
    return None


def _gives_classes(
    variable: Variable, outcome: Outcome, singled: Sequence[tuple[str, Outcome]]
) -> str | None:
    """An honest measurement may well set one class of many apart, so only a gap counts for a single one."""
    missing = np.isnan(variable.values)
    if _looks_up(variable.binned(50).codes, outcome):
        return "Its value gives the target almost exactly."
    if variable.levels is None and not missing.all() and _is_banded(variable.values, outcome):
        return "Cut into ranges, it gives the target almost exactly."
    for name, each in singled if missing.any() else ():
        if _splits(missing, each):
            return f"Whether it is missing gives whether the target is “{name}” almost exactly."
    return None


def _is_banded(x: np.ndarray, outcome: Outcome) -> bool:
    """Whether the classes follow one another along `x`, as grades do along a score."""
    known = ~np.isnan(x)
    rows = np.bincount(outcome.classes, known)
    middles = np.bincount(outcome.classes[known], ranks(x[known]), len(rows)) / np.maximum(rows, 1)
    steps = np.sort(middles[rows > 0])[:-1]
    return len(steps) > 1 and all(
        _best_cut(x, outcome.whether(middles[outcome.classes] > step)) is not None for step in steps
    )


def _best_cut(x: np.ndarray, outcome: Outcome) -> float | None:
    """A value that has one class at or below it and the other above. The missing may be of either one."""
    positive, known = outcome.values == 1, ~np.isnan(x)
    if not (known & positive).any() or not (known & ~positive).any():
        return None
    low, high = sorted((x[known & positive], x[known & ~positive]), key=lambda part: np.median(part[:1000]))
    if np.quantile(low, 0.9) > np.quantile(high, 0.1):
        return None
    order = np.argsort(x)[: known.sum()]
    lead = np.cumsum(np.where(positive, outcome.weights, -outcome.weights)[order])
    ends = np.flatnonzero(np.diff(x[order]) > 0)
    if not len(ends):
        return None
    cut = float(x[order[ends[np.abs(2 * lead[ends] - lead[-1]).argmax()]]])
    return cut if _splits(x > cut, outcome) or _splits(x <= cut, outcome) else None


def _gives_amount(variable: Variable, outcome: Outcome) -> str | None:
    x, y = variable.values, outcome.values
    if variable.column.temporal:
        return None  # a series that only grows follows its date
    known = ~np.isnan(x[:FORMULA_ROWS])
    if variable.levels is None and known.mean() > 0.5:
        a, b = ranks(x[:FORMULA_ROWS][known]), ranks(y[:FORMULA_ROWS][known])
        if len(a) >= 20 and a.var() and b.var() and abs(np.corrcoef(a, b)[0, 1]) >= RANK_CORRELATION:
            return "It puts the rows in almost exactly the same order as the target."
    if _matches(outcome.crossed(variable.binned(50).codes, y)[:FORMULA_ROWS], y[:FORMULA_ROWS]):
        return "Its value gives the target almost exactly."
    return None


def _matches(predicted: np.ndarray, y: np.ndarray) -> bool:
    """Counts rows, since one huge value can make R² almost 1, and so can predicting a usual zero."""
    distance = np.abs(y - np.quantile(y, 0.5, method="lower"))
    unusual = distance > 0
    if not unusual.any():
        return False
    close = np.abs(predicted - y) <= TOLERANCE * np.median(distance[unusual])
    return bool(min(close.mean(), close[unusual].mean()) >= WITHIN)


def _together(variables: Sequence[Variable], outcome: Outcome) -> Iterator[tuple[list[str], str]]:
    numeric = [v for v in variables if v.column.numeric and len(v.ascending)]
    y, half = outcome.values[:FORMULA_ROWS], outcome.half[:FORMULA_ROWS]
    terms = {v.name: v.values[:FORMULA_ROWS] for v in numeric}
    if outcome.many:
        y = _numbered(outcome.names)[outcome.classes[:FORMULA_ROWS]]
    if np.isfinite(y).all() and (names := _formula(terms, y, half)):
        yield names, "adds up to the target almost exactly"
    for a, b in combinations(numeric[:COMPARED], 2) if outcome.binary else ():
        if _compares(a, b, outcome):
            yield [a.name, b.name], "gives the target almost exactly, by which of the two is larger"
    if outcome.names:
        paired = [(v.name, v.commonest(100, bins=6)) for v in variables[:PAIRED]]
        for (first, p), (second, q) in combinations(paired, 2):
            if _looks_up(p * (q.max() + 1) + q, outcome, PAIR_MISTAKES):
                yield [first, second], "gives the target almost exactly"
    elif (above := y > 0).sum() >= 20:
        logs = {name: np.log(np.where(x > 0, x, np.nan))[above] for name, x in terms.items()}
        if names := _formula(logs, np.log(y[above]), half[above]):
            yield names, "gives the target almost exactly, as a product or a ratio"


def _numbered(names: Sequence[str]) -> np.ndarray:
    """Classes that are whole numbers, such as a count's, may be a sum. Any other is NaN."""
    return np.array([float(name) if name.removeprefix("-").isdecimal() else np.nan for name in names])


def _compares(a: Variable, b: Variable, outcome: Outcome) -> bool:
    for compare in (np.greater, np.less):
        agreement = (compare(a.values[:200], b.values[:200]) == outcome.values[:200]).mean()
        if abs(agreement - 0.5) > 0.47 and _splits(compare(a.values, b.values), outcome, PAIR_MISTAKES):
            return True
    return False


def _formula(terms: dict[str, np.ndarray], y: np.ndarray, fitted: np.ndarray) -> list[str]:
    """The terms of a weighted sum that is fitted on some rows and matches `y` on the rest, if there is one."""
    names = list(terms)[: int(fitted.sum()) // 3]
    if not names or (~fitted).sum() < 8:
        return []
    x = np.nan_to_num(np.column_stack([terms[name] for name in names]))  # a blank part of a total is zero
    x = x / np.maximum(np.abs(x).max(axis=0), 1e-300)
    x = np.column_stack([x - x.mean(axis=0), np.ones(len(x))])

    def fit(kept: list[int]) -> np.ndarray | None:
        part, rows = x[:, [*kept, -1]], fitted
        for _ in range(3):
            # Refitting without the worst rows keeps a few corrected totals from hiding the formula.
            weights = np.linalg.lstsq(part[rows], y[rows])[0]
            errors = np.abs(part @ weights - y)
            if _matches((part @ weights)[~fitted], y[~fitted]):
                return np.asarray(weights[:-1])
            rows = fitted & (errors <= np.quantile(errors[fitted], WITHIN))
        return None

    kept = list(range(len(names)))
    if (weights := fit(kept)) is None:
        return []
    parts = np.abs(weights) * x[:, :-1].std(axis=0)
    kept = [int(i) for i in np.argsort(parts) if parts[i] > 1e-4 * y.std()][-30:]
    if fit(kept) is None:
        return []
    for i in list(kept):
        if fit(rest := [k for k in kept if k != i]) is not None:
            kept = rest
    return [names[i] for i in sorted(kept)]
