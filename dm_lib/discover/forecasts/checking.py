"""Holding later amounts against the forecasts that were made before them.

The model forecasts a whole horizon, takes in what happened, and forecasts the next, as it would in use. A period's
miss is its error over the reach of the 95% interval. Errors within one horizon move together, so a horizon counts
as one observation, and the median miss is judged, so that one odd day raises no alarm. A sudden
change would take half a horizon to move the median, so the last three periods are judged too.
"""

import numpy as np
from msgspec import Struct

from dm_lib.core.words import count, listing, percent
from dm_lib.discover.forecasts.assessment import Errors
from dm_lib.discover.forecasts.forecaster import LINES, ForecastModel
from dm_lib.discover.forecasts.later import Later
from dm_lib.model.arrays import Array
from dm_lib.monitor.verdict import Verdict

FEWEST_TO_JUDGE = 3
_UNREADABLE = 0.1
_FAR = 2.0  # a miss that needs no median to bear it out
_LISTED, _DRAWN = 20, 400


class SeriesMiss(Struct, frozen=True):
    name: str
    errors: Errors
    bias: float


class Compared(Struct, frozen=True):
    """The periods judged, from `start` to just before `stop`. `bias` is the mean of amount less forecast."""

    start: int
    stop: int
    errors: Errors
    bias: float
    worst: tuple[SeriesMiss, ...]
    """The series with the largest errors."""
    drawn: Array
    """For the first of those, the latest amounts and then each of `LINES`. NaN is unknown."""
    remarks: tuple[str, ...]


def compare(model: ForecastModel, later: Later) -> tuple[Verdict, Compared]:
    start = _first_judged(model, later)
    periods = later.stop - start
    sizes, reaches, found = np.zeros(periods), np.zeros(periods), []
    origins = np.arange(start, later.stop, model.horizon) - model.stop
    for own, series in zip(model.series, later.series, strict=True):
        amounts = series.values[start - model.stop :]
        if not (known := ~np.isnan(amounts)).any():
            continue
        lines = own.lines(series, origins, model.horizon).reshape(len(LINES), -1)[:, :periods]
        errors = amounts - lines[0]
        rounding = 1e-9 * np.abs(amounts)
        inside = [(lines[n] - rounding <= amounts) & (amounts <= lines[n + 1] + rounding) for n in (1, 3)]
        sums = np.nansum([known, np.abs(errors), errors**2, *inside, errors], axis=1)
        sizes[known] += np.abs(errors[known])
        reaches[known] += (lines[4] - lines[0] + rounding + 1e-100)[known]
        found.append((own.name, sums, np.vstack([amounts, lines])[:, -_DRAWN:]))
    found.sort(key=lambda each: -each[1][1])
    misses = [_miss(name, sums) for name, sums, _ in found[:_LISTED]]
    whole = _miss("", sum((sums for _, sums, _ in found), np.zeros(6)))
    drawn = Array.of(found[0][2] if found else [])
    joined = (
        f"The batch is short, so it is judged with earlier ones, from {model.layout.calendar.label(start)}."
    )
    remarks = (*[joined] * (start < later.start), *later.remarks)
    figures = Compared(start, later.stop, whole.errors, whole.bias, tuple(misses), drawn, remarks)
    return _verdict(model, later, sizes[reaches > 0] / reaches[reaches > 0], whole), figures


def _first_judged(model: ForecastModel, later: Later) -> int:
    """Earlier batches fill up a short one. Alone, it would be forecast from amounts that had gone wrong already."""
    if later.start == later.stop:
        return later.start
    known = later.known
    return int(known[known >= later.stop - max(model.horizon, FEWEST_TO_JUDGE)].min(initial=later.start))


def too_large(misses: np.ndarray, horizon: int) -> bool:
    """The median miss is about 0.34 as promised. The bar is 1.7 for one horizon, and falls to 0.8 for many."""
    horizons = max(1.0, len(misses) / max(horizon, FEWEST_TO_JUDGE))
    return bool(np.median(misses) > max(0.8, 0.45 + 1.25 / np.sqrt(horizons)))


def _miss(name: str, sums: np.ndarray) -> SeriesMiss:
    return SeriesMiss(name, Errors.of(sums[:-1]), float(sums[-1] / max(sums[0], 1)))


def _verdict(model: ForecastModel, later: Later, misses: np.ndarray, whole: SeriesMiss) -> Verdict:
    calendar = model.layout.calendar
    if later.unreadable > _UNREADABLE:
        return Verdict(
            "fix the feed",
            f"The feed looks broken: {percent(later.unreadable, 0)} of the amounts are no numbers."
            " Correct the source and load the batch again.",
        )
    if not len(misses):
        return Verdict(
            "watch",
            f"The batch has no amount for a whole {calendar.unit} after {calendar.label(model.stop - 1)}, the last"
            " that the model has seen. Load later amounts, and check that no row filter holds them back."
            " Rows that are only for a nowcast need scoring, and no check.",
        )
    held = f"{percent(whole.errors.covered[1], 0)} of the amounts lie inside the 95% interval"
    span = count(len(misses), calendar.unit)
    if len(misses) < FEWEST_TO_JUDGE:
        return Verdict(
            "watch", f"With {span}, it is too soon to judge: {held}. It takes {FEWEST_TO_JUDGE} or more."
        )
    latest, last = misses[-max(model.horizon, FEWEST_TO_JUDGE) :], misses[-FEWEST_TO_JUDGE:]
    wrong = [len(each) for each in (misses, latest) if too_large(each, model.horizon)]
    wrong += [len(last)] if last.min() > _FAR else []
    if wrong:
        when = f"Over {span}" if wrong[0] == len(misses) else f"In the last {count(wrong[0], calendar.unit)}"
        return Verdict(
            "retrain",
            f"{when}, the forecasts missed by far more than their intervals allow. In all, {held}."
            " Check that the rows are complete and in the same units, then fit a new model on them.",
        )
    if max(np.median(latest), np.median(misses), last.min()) > 1 or last[-1] > _FAR:
        return Verdict(
            "watch",
            f"The forecasts have been missing by more than usual, which may still be chance. In all, {held}."
            " Check again with the next periods.",
        )
    if unjudged := _unjudged(model, later):
        return Verdict(
            "watch",
            f"The batch has no rows for {listing(unjudged)}. The other forecasts held over {span}."
            " Check that the file is complete.",
        )
    return Verdict("fine", f"The forecasts held over {span}: {held}. Nothing needs doing.")


def _unjudged(model: ForecastModel, later: Later) -> list[str]:
    """The series that the batch lacks, though they ran to the end of the model's history."""
    absent = set() if model.layout.zero_gaps else set(later.absent)
    return [own.name for own in model.series if own.name in absent and not own.usual.parts[0].blind]
