"""Finding segments, and the stored model that assigns rows to them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import numpy as np
from msgspec import Struct, structs

from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Relation, Table
from dm_lib.discover.segments import evidence, portrait
from dm_lib.discover.segments.evidence import Trial
from dm_lib.discover.segments.layout import LEAST_SHARE, Layout
from dm_lib.discover.segments.maps import Dots, Map, mapped
from dm_lib.discover.segments.methods import Method, Rule, divider, group_means
from dm_lib.discover.space import Comparison, draw, steady, survey
from dm_lib.model.arrays import Array

MOST_SEGMENTS = 20
_FITTED_CELLS = 1_000_000
_STARTS = {"k-means": 10, "Gaussian mixture": 3, "hierarchical": 1}
_MOST_DESCRIBED = 50


class Grouping(Comparison, frozen=True):
    describe: Annotated[
        tuple[str, ...],
        Param(
            "Only describe",
            "These are profiled, but do not shape the segments even if chosen above.",
            pick="column",
        ),
    ] = ()

    @property
    def compared(self) -> list[str]:
        return [name for name in self.columns if name not in self.describe]


class Segmenting(Settings, frozen=True):
    segments: Annotated[
        int | None, Param("Segments", "Leave empty to choose from the evidence.", 2, MOST_SEGMENTS)
    ] = None
    method: Annotated[
        Method,
        Param(
            "Method", "A mixture allows long or unequal groups; hierarchical joins rows from the bottom up."
        ),
    ] = "k-means"


class Segmenter(Struct, frozen=True):
    """Segments are numbered from 0, the largest first. `numbers` gives the segment of each of the rule's groups."""

    layout: Layout
    rule: Rule
    numbers: tuple[int, ...]
    centres: Array
    names: tuple[str, ...]  # as generated

    def assign(self, db: Db, rows: Relation) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Piece by piece, each row's segment and its distance from that segment's centre."""
        for cells in self.layout.space.read(db, rows):
            points = self.layout.points(cells)
            segments = np.array(self.numbers)[self.rule.assign(points)]
            points -= self.centres.values[segments]
            yield segments, np.sqrt(np.einsum("rc,rc->r", points, points))

    def count(self, db: Db, rows: Relation) -> list[int]:
        """The rows in each segment."""
        return [*map(int, _tally((segments for segments, _ in self.assign(db, rows)), len(self.names)))]


class Segment(Struct, frozen=True, kw_only=True):
    description: str
    rows: int
    spread: float  # the root mean square of its rows' distances from its centre
    silhouette: float | None


class Segmentation(Struct, frozen=True, kw_only=True):
    """`between` has each column's share of variation that lies between segments."""

    segments: tuple[Segment, ...]
    trials: tuple[Trial, ...]
    sampled: int
    within_squares: float
    between_squares: float
    between: tuple[tuple[str, float], ...]
    facets: tuple[portrait.Facet, ...]
    map: Map

    @property
    def chosen(self) -> Trial:
        return min(self.trials, key=lambda trial: abs(trial.segments - len(self.segments)))

    @property
    def counts(self) -> list[int]:
        return [segment.rows for segment in self.segments]

    @property
    def explained(self) -> float:
        return self.between_squares / (self.between_squares + self.within_squares)


def find_segments(
    db: Db, rows: Table, setup: Grouping, settings: Segmenting, progress: Progress = silent
) -> tuple[Segmenter, Segmentation, Dots]:
    progress(0, "Sampling the rows")
    sample = survey(db, rows, setup, LEAST_SHARE)
    aside = draw(db, rows, setup.describe[:_MOST_DESCRIBED], setup.categories, LEAST_SHARE)
    with steady():
        layout = Layout.of(sample.space, sample.cells)
        points = layout.points(sample.cells[: max(evidence.TRIAL_ROWS, _FITTED_CELLS // len(layout.owners))])
        trials = _trials(settings, layout, points, part(progress, 0.1, 0.6))
        progress(0.6, "Forming the segments")
        size = settings.segments or evidence.choose(trials).segments
        rule = divider(settings.method, points, _STARTS[settings.method])(size)
    progress(0.75, "Assigning every row")
    pieces = (rule.assign(layout.points(cells)) for cells in layout.space.read(db, rows))
    sizes, groups = _tally(pieces, size), rule.assign(points)
    numbers = _by_size(sizes * np.isin(range(size), groups))
    groups, counts = numbers[groups], np.bincount(numbers, sizes).astype(int).tolist()
    facets = [
        *portrait.facets(sample, groups, used=True),
        *(portrait.facets(aside, groups, used=False) if aside else ()),
    ]
    names = portrait.names(facets, len(counts))
    model = Segmenter(
        layout, rule, tuple(numbers.tolist()), Array.of(group_means(points, groups)), tuple(names)
    )
    plan, dots = mapped(layout, points, groups)
    return model, _assessed(layout, points, groups, counts, trials, facets, plan), dots


def _assessed(
    layout: Layout,
    points: np.ndarray,
    groups: np.ndarray,
    counts: Sequence[int],
    trials: Sequence[Trial],
    facets: Sequence[portrait.Facet],
    plan: Map,
) -> Segmentation:
    """The final segments' own figures replace those of their trial, which had fewer rows and starts."""
    squares, silhouettes = evidence.within_squares(points, groups), evidence.Silhouettes(points).of(groups)
    inside, total = (
        np.bincount(layout.owners, each) for each in (squares.sum(0), points.var(0) * len(points))
    )
    between, judged = (total - inside).clip(0) / total.clip(1e-12), groups[: len(silhouettes)]
    final = {
        "within": float(inside.sum() / total.sum()),
        "silhouette": float(silhouettes.mean()),
        "smallest": min(counts) / sum(counts),
    }
    segments = tuple(
        Segment(
            description=portrait.description(facets, n),
            rows=rows,
            spread=float(np.sqrt(squares[groups == n].sum(axis=1).mean())),
            silhouette=float(silhouettes[judged == n].mean()) if n in judged else None,
        )
        for n, rows in enumerate(counts)
    )
    return Segmentation(
        segments=segments,
        trials=tuple(structs.replace(t, **final) if t.segments == len(counts) else t for t in trials),
        sampled=len(points),
        within_squares=float(inside.sum()),
        between_squares=float(total.sum() - inside.sum()),
        between=tuple(zip(layout.space.names, between.tolist(), strict=True)),
        facets=tuple(facets),
        map=plan,
    )


def _trials(settings: Segmenting, layout: Layout, points: np.ndarray, progress: Progress) -> list[Trial]:
    most = int(np.clip(len(points) // 5, 2, evidence.USUAL_MOST))
    sizes = sorted({*range(2, most + 1), settings.segments or 2})
    trials = evidence.try_sizes(settings.method, layout, points, sizes, progress)
    if not trials:
        raise UserError(
            "Nearly all rows are alike in these columns, so they form no segments. Choose others."
        )
    if settings.segments and settings.segments not in (found := [trial.segments for trial in trials]):
        raise UserError(
            f"The rows do not differ enough for {settings.segments} segments. Ask for {found[-1]}."
        )
    return trials


def _tally(pieces: Iterable[np.ndarray], groups: int) -> np.ndarray:
    return sum((np.bincount(piece, minlength=groups) for piece in pieces), np.zeros(groups, int))


def _by_size(sizes: np.ndarray) -> np.ndarray:
    """The segment of each group. An empty one, as a mixture may have, joins the largest."""
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable")) * (sizes > 0))
