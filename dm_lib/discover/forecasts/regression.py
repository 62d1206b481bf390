"""Least squares on earlier amounts and the calendar and, for a nowcast, on indicators of the same period."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dm_lib.discover.forecasts.history import History
from dm_lib.discover.forecasts.recursion import Drive, Recursion, padded, waves

_MOST_HARMONICS = 12


@dataclass(frozen=True, eq=False)
class Term:
    """Inputs that enter or leave together: weighted sums of lags, waves, or else the trend."""

    name: str
    lags: tuple[np.ndarray, ...] = ()
    cycles: tuple[float, ...] = ()


def effects(past: History, centred: np.ndarray) -> np.ndarray:
    """Each indicator's effect. Lags and the calendar stand beside them, so that a shared trend is not taken for one."""
    terms, depth = _terms(past)
    units = np.where(centred.std(axis=0) > 1e-12, centred.std(axis=0), np.inf)
    scaled = centred / units
    columns = [scaled[depth:], scaled[depth - 1 : -1], *_columns(past, terms, depth)]
    design = np.column_stack([*columns, np.ones(len(scaled) - depth)])
    known = past.known[depth:]
    # A light ridge shares an effect among indicators that move together.
    ridge = np.where(np.arange(design.shape[1]) < 2 * len(units), 0.1, 1e-8)
    gram = design[known].T @ design[known] + np.diag(ridge)
    weights = np.linalg.solve(gram, design[known].T @ past.values[depth:][known])
    return np.asarray(weights[: len(units)] / units)


def _terms(past: History) -> tuple[list[Term], int]:
    """The candidates that the history is long enough for, and the longest lag among them."""
    n, season = len(past.values), past.season
    spans = [span for span in (max(season, 4), 4 * max(season, 4)) if span <= min(n / 4, 200)]
    lags = [(1,), (2,), *[(season, season + 1)] * (2 < season <= n / 3)]
    depth = max([*spans, *(lag for each in lags for lag in each)])
    terms = [Term("lags", tuple(np.eye(depth)[lag - 1] for lag in each)) for each in lags]
    terms += [Term("lags", ((np.arange(depth) < span) / span,)) for span in spans]
    terms.append(Term("trend"))
    seen: set[float] = set()
    # A year of 365.25 days has no whole number of weeks, so its own cycle replaces a season of 52.
    own = [season] * (season > 1 and all(abs(cycle - season) > 1 for cycle in past.cycles))
    for cycle in (cycle for cycle in (*own, *past.cycles) if n - depth >= 1.25 * cycle):
        most = min(int(cycle // 2), _MOST_HARMONICS * (2 if cycle in past.cycles and cycle % 1 == 0 else 1))
        lengths = [cycle / k for k in range(1, most + 1) if cycle / k not in seen]
        seen.update(lengths)
        for part in (lengths[:1], lengths[1:3], lengths[3:6], lengths[6:]) if cycle > 7 else (lengths,):
            terms += [Term("calendar", cycles=tuple(part))] * bool(part)
    return terms, depth


def _columns(past: History, terms: list[Term], depth: int) -> list[np.ndarray]:
    earlier = sliding_window_view(past.values[:-1], depth)[:, ::-1]
    periods = np.arange(past.first + depth, past.stop)
    trend = ((periods - past.stop) / len(past.values))[:, None]
    return [
        earlier @ np.transpose(term.lags)
        if term.lags
        else waves(periods, term.cycles)
        if term.cycles
        else trend
        for term in terms
    ]


def fit(past: History) -> Recursion:
    values = past.values
    terms, depth = _terms(past)
    columns = _columns(past, terms, depth)
    owners = np.repeat([*range(len(terms)), -1], [*(each.shape[1] for each in columns), 1])
    design = np.column_stack([*columns, np.ones(len(values) - depth)])
    known = past.known[depth:]
    weights, kept = _selected(design[known], values[depth:][known], owners, terms)
    own = [(terms[n], weights[owners == n]) for n in kept]
    ar = _lag_weights(own, depth)
    slope = sum(float(w[0]) for term, w in own if term.name == "trend") / len(values)
    drive = Drive(
        float(weights[-1]) - slope * past.stop,
        slope,
        tuple(cycle for term, _ in own for cycle in term.cycles),
        tuple(weight for term, w in own if term.cycles for weight in w.tolist()),
    )
    state = np.convolve(ar, values[-depth:])[depth - 1 :]
    return Recursion(
        f"regression on {'+'.join(dict.fromkeys(term.name for term, _ in own)) or 'the mean'}",
        past.scale,
        *padded(ar, np.empty(0), state),
        past.deviation(values[depth:] - design @ weights, int(np.count_nonzero(weights))),
        drive,
    )


def _lag_weights(own: list[tuple[Term, np.ndarray]], depth: int) -> np.ndarray:
    return sum((weights @ np.array(term.lags) for term, weights in own if term.lags), np.zeros(depth))


def _selected(
    design: np.ndarray, target: np.ndarray, owners: np.ndarray, terms: list[Term]
) -> tuple[np.ndarray, list[int]]:
    """Each column's weight, and the terms that stepwise BIC keeps. A fit that would explode is passed over."""
    gram, moments, squares, n = design.T @ design, design.T @ target, target @ target, len(target)
    depth = len(terms[0].lags[0])

    def solved(kept: frozenset[int]) -> tuple[float, np.ndarray]:
        used = np.flatnonzero(np.array([k in kept for k in range(len(terms))] + [True])[owners])
        weights = np.zeros(len(owners))
        weights[used] = np.linalg.solve(gram[np.ix_(used, used)] + 1e-8 * np.eye(len(used)), moments[used])
        if kept and len(used) > n / 2:
            return np.inf, weights
        error = max(squares - weights @ moments, 0) / max(n, 1) + 1e-8
        return n * np.log(error) + len(used) * np.log(n + 1) * n / max(n - len(used), 1), weights

    def stable(kept: frozenset[int], weights: np.ndarray) -> bool:
        return _stable(_lag_weights([(terms[k], weights[owners == k]) for k in kept], depth))

    def descend(kept: frozenset[int]) -> tuple[float, frozenset[int]]:
        score, weights = solved(kept)
        score = score if stable(kept, weights) else np.inf
        while True:
            moves = sorted(((*solved(kept ^ {k}), kept ^ {k}) for k in range(len(terms))), key=lambda m: m[0])
            if not (move := next((m for m in moves if m[0] < score and stable(m[2], m[1])), None)):
                return score, kept
            score, _, kept = move

    # Lags and the calendar can stand in for each other, so the search starts from both sides.
    starts = (frozenset[int](), frozenset(k for k, term in enumerate(terms) if not term.lags))
    kept = min(map(descend, starts), key=lambda found: found[0])[1]
    return solved(kept)[1], sorted(kept)


def _stable(ar: np.ndarray) -> bool:
    """Whether no root lies outside the unit circle, give or take rounding: the Schur-Cohn test."""
    ar = np.trim_zeros(ar, "b")
    ar = ar / 1.0001 ** np.arange(1, len(ar) + 1)
    while np.abs(ar).sum() >= 1:
        if abs(ar[-1]) >= 1:
            return False
        ar = (ar[:-1] + ar[-1] * ar[-2::-1]) / (1 - ar[-1] ** 2)
    return True
