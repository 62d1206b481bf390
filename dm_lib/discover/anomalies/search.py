"""Ranking a table's rows by how unusual they are, and judging how far the ranking can be trusted."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from msgspec import Struct

from dm_lib.core.db import Db
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Table
from dm_lib.discover.anomalies.detector import Detector, Method, fit_detector
from dm_lib.discover.anomalies.reasons import oddest, reasons
from dm_lib.discover.anomalies.timeline import Step, Timeline, timeline
from dm_lib.discover.space import Comparison, steady, survey
from dm_lib.profile.groups import measure
from dm_lib.profile.summary import Histogram

LEAST_LISTED, MOST_LISTED = 100, 10_000
CHANCE = 0.05  # that a table of normal values has a row that stands far apart
_CHECKED_ROWS = 20_000
_BINS = 40


class Watch(Comparison, frozen=True):
    key: Annotated[str | None, Param("Name rows by", "Shown in the ranked list.", pick="column")] = None
    date: Annotated[
        str | None, Param("Date", "To look for changes over time as well.", pick="date column")
    ] = None
    measure: Annotated[
        str | None, Param("Measure over time", "Leave empty to count rows.", pick="numeric column")
    ] = None
    aggregate: Annotated[
        Literal["sum", "mean", "median"], Param("Aggregate", "Of the measure, in each period.", advanced=True)
    ] = "sum"
    period: Annotated[Step, Param("Period", advanced=True)] = "automatic"


class Detecting(Settings, frozen=True):
    method: Annotated[
        Method,
        Param(
            "Method", "The forest finds rows in sparse places; the distance finds wild or ill-matched values."
        ),
    ] = "both"
    share: Annotated[
        float, Param("Rows to flag", "The threshold is set to flag this share.", 0.0001, 0.25, share=True)
    ] = 0.01


class Trust(Struct, frozen=True, kw_only=True):
    """From two detectors that each learned from half of some rows. An overlap is among the top rows of two rankings."""

    rows: int
    flagged: int  # by the detector that had not seen them
    stability: float  # the overlap between the two
    agreement: float | None  # the overlap between the forest and the distance


class Anomalies(Struct, frozen=True, kw_only=True):
    rows: int
    flagged: int
    listed: int
    apart: int  # listed rows with a value further out than chance gives in a table of this size
    drivers: tuple[tuple[str, int], ...]  # columns, by the flagged and listed rows in which they are oddest
    scores: Histogram  # of a sample; the last bin also has all that are higher
    trust: Trust
    timeline: Timeline | None


@dataclass(frozen=True)
class Ranking:
    """The most unusual rows first: their places in the table, scores and reasons."""

    places: np.ndarray
    scores: np.ndarray
    reasons: list[str]


def find_anomalies(
    db: Db, rows: Table, setup: Watch, settings: Detecting, progress: Progress = silent
) -> tuple[Detector, Anomalies, Ranking]:
    progress(0, "Sampling the rows")
    sample = survey(db, rows, setup)
    progress(0.1, "Learning what is usual")
    with steady():
        detector = fit_detector(sample.space, sample.cells, settings.method, settings.share)
        trust = _trust(detector, sample.cells[:_CHECKED_ROWS], settings)
    flagged, places, scores, cells = _highest(db, detector, rows, part(progress, 0.4, 0.85))
    odd = next(oddest(detector, cells[:flagged]))
    progress(0.9, "Looking for changes over time")
    found = Anomalies(
        rows=rows.rows,
        flagged=flagged,
        listed=len(places),
        apart=int((odd.oddness > _beyond_chance(rows.rows * cells.shape[1])).sum()),
        drivers=tuple(Counter(sample.space.names[n] for n in odd.place).most_common()),
        scores=_histogram(detector.score(detector.points(sample.cells[:_CHECKED_ROWS])), detector.threshold),
        trust=trust,
        timeline=over_time(db, rows, setup),
    )
    return detector, found, Ranking(places, scores, reasons(detector, cells))


def over_time(db: Db, rows: Table, setup: Watch) -> Timeline | None:
    if not setup.date:
        return None
    measured = measure(db, rows, setup.measure, setup.aggregate, None)
    return timeline(
        db,
        rows,
        rows.column(setup.date),
        measured,
        setup.period,
        measured.of_rows or setup.aggregate == "sum",
    )


def _highest(
    db: Db, detector: Detector, rows: Table, progress: Progress
) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
    """How many rows are flagged; then the places, scores and cells of those to list."""
    best, done, flagged = np.empty((0, 2 + len(detector.space.axes))), 0, 0
    for cells in detector.space.read(db, rows):
        progress(done / rows.rows, "Scoring every row")
        scores = detector.score(detector.points(cells))
        top = np.argsort(-scores, kind="stable")[:MOST_LISTED]
        best = np.vstack([best, np.column_stack([done + top, scores[top], cells[top]])])
        done, flagged = done + len(cells), flagged + int((scores > detector.threshold).sum())
        best = best[np.argsort(-best[:, 1], kind="stable")[:MOST_LISTED]]
    best = best[: max(flagged, LEAST_LISTED)]
    return flagged, best[:, 0].astype(int), best[:, 1], best[:, 2:]


def _trust(detector: Detector, cells: np.ndarray, settings: Detecting) -> Trust:
    points, halves = detector.points(cells), np.array_split(np.arange(len(cells)), 2)
    fitted = [fit_detector(detector.space, cells[half], settings.method, settings.share) for half in halves]
    scores = [each.score(points) for each in fitted]
    unseen = zip(scores, halves[::-1], fitted, strict=True)
    top = min(max(round(settings.share * len(cells)), 10), len(cells) // 4)
    return Trust(
        rows=len(cells),
        flagged=sum(int((own[half] > each.threshold).sum()) for own, half, each in unseen),
        stability=_overlap(scores[0], scores[1], top),
        agreement=_overlap(*detector.measures(points), top) if detector.forest else None,
    )


def _overlap(first: np.ndarray, second: np.ndarray, top: int) -> float:
    one, other = (np.argsort(-scores, kind="stable")[:top] for scores in (first, second))
    return float(np.isin(one, other).mean())


def _beyond_chance(values: int) -> float:
    """Each value has two chances to be odd, alone and beside its row, and two directions."""
    from scipy.special import ndtri

    return float(-ndtri(CHANCE / values / 4))


def _histogram(scores: np.ndarray, threshold: float) -> Histogram:
    top = min(scores.max(), threshold + 2 * (threshold - scores.min()))
    counts, edges = np.histogram(scores.clip(max=top), _BINS)
    return Histogram(tuple(edges.tolist()), tuple(counts.tolist()))
