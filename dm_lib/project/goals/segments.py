"""The goal of finding groups of similar rows."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dm_lib.core.db import Db, connect
from dm_lib.core.params import Settings
from dm_lib.core.progress import Progress
from dm_lib.core.table import Column, Table
from dm_lib.core.words import count
from dm_lib.discover.outputs import write_pieces
from dm_lib.discover.segments.evidence import STABLE
from dm_lib.discover.segments.layout import LEAST_SHARE
from dm_lib.discover.segments.segmentation import Grouping, Segmentation, Segmenter, Segmenting, find_segments
from dm_lib.discover.space import Prepared, survey
from dm_lib.monitor.shares import Shares, judge_shares
from dm_lib.project.goals.comparing import comparable, suggested, weights
from dm_lib.project.goals.goal import Checked, Described, Fit, Goal, Kept, Measure, Mined, Output, View
from dm_lib.report.goals import segments as sections
from dm_lib.report.goals.comparing import preparation_section
from dm_lib.report.section import Block, Section

Found = Mined[Grouping, Segmenting, Segmenter, Segmentation]

_OUTPUTS = (
    Column("segment", "integer"),
    Column("segment_name", "text"),
    Column("segment_distance", "number"),
)
_POINTS = "Points on the map"
_PLACES = (Column("across", "number"), Column("up", "number"), Column("segment", "integer"))


class Segments(Goal[Grouping, Prepared, Segmenting, Segmenter, Segmentation, Shares]):
    key = "segments"
    title = "Find segments"
    question = "Which groups of similar rows are there?"
    scoring = "Each row gets the number and name of its segment, and its distance from that segment’s centre."
    measures = (
        Measure("Silhouette", sections.SILHOUETTE, True, 0.25),
        Measure("Stability", sections.STABILITY, True, STABLE),
        Measure("Variation explained", sections.EXPLAINED, True, 0.5, share=True),
        Measure("Smallest segment", "Its share of the rows.", True, 0.05, share=True),
    )
    setup, prepared, method = Grouping, Prepared, Segmenting
    model, assessment, figures = Segmenter, Segmentation, Shares

    def suggest(self, table: Described, given: Mapping[str, Any]) -> Grouping:
        """If the user names the columns, the others are described."""
        named, found = given.get("columns"), suggested(table, given)
        return Grouping(
            columns=tuple(name for name in found.columns if name not in given.get("describe", ())),
            categories=found.categories,
            describe=tuple(column.name for column in comparable(table) if named and column.name not in named),
        )

    def prepare(self, db: Db, rows: Table, setup: Grouping, progress: Progress) -> Prepared:
        return survey(db, rows, setup, LEAST_SHARE).prepared(rows.rows)

    def preparation(self, setup: Grouping, prepared: Prepared) -> Section:
        return preparation_section(prepared, sections.treatment, sections.PREPARATION)

    def fit(
        self, db: Db, rows: Table, setup: Grouping, method: Segmenting, folder: Path, progress: Progress
    ) -> Fit[Segmenter, Segmentation]:
        model, found, dots = find_segments(db, rows, setup, method, progress)
        values = (
            found.chosen.silhouette,
            found.chosen.stability,
            found.explained,
            min(found.counts) / rows.rows,
        )
        measures = {measure.name: value for measure, value in zip(self.measures, values, strict=True)}
        points = write_pieces(folder / "map.parquet", _PLACES, [[dots.across, dots.up, dots.segments + 1]])
        title = f"{method.method}, {len(found.segments)} segments"
        return Fit(title, model, found, measures, {_POINTS: Kept(points)})

    def inputs(self, mined: Found) -> Sequence[str]:
        return mined.model.layout.space.names

    def watched(self, mined: Found) -> Mapping[str, float]:
        return weights(mined.model.layout.space, dict(mined.assessment.between))

    def names(self, model: Segmenter) -> Sequence[str]:
        return model.names

    def modeling(self, mined: Found) -> Sequence[Section]:
        found = mined.assessment
        return [
            sections.segments_section(found, mined.names),
            sections.profile_section(found, mined.names),
            sections.choice_section(found, automatic=not mined.method.segments),
        ]

    def evaluation(self, mined: Found) -> Sequence[Section]:
        return [sections.quality_section(mined.assessment, mined.names)]

    def views(self, mined: Found) -> Sequence[View[Any]]:
        return [View("Rows on the map", Settings(), partial(_dotted, mined), private=True)]

    def score(self, db: Db, mined: Found, rows: Table, folder: Path, progress: Progress) -> Output:
        names, found = np.array(mined.names, object), mined.model.assign(db, rows)
        pieces = ([segments + 1, names[segments], distances.round(4)] for segments, distances in found)
        written = write_pieces(folder / "segments.parquet", _OUTPUTS, pieces)
        empty = " AND ".join(f"{rows.column(name).sql} IS NULL" for name in self.inputs(mined))
        blank = db.value(f"SELECT count(*) FROM {rows.where(empty).sql}")
        remark = f"The segment is only a guess for {count(blank, 'row')} with none of the compared values."
        return Output(written, beside=True, remarks=(remark,) if blank else ())

    def check(self, db: Db, mined: Found, rows: Table, folder: Path, progress: Progress) -> Checked[Shares]:
        counts = mined.model.count(db, rows)
        return Checked(judge_shares(mined.names, mined.assessment.counts, counts), Shares(tuple(counts)))

    def batch(self, mined: Found, figures: Shares) -> Sequence[Block]:
        return sections.batch_blocks(mined.names, mined.assessment.counts, figures.counts)

    def trend(self, mined: Found, batches: Sequence[tuple[str, Shares]]) -> Sequence[Block]:
        counts = [("Training", mined.assessment.counts), *((name, batch.counts) for name, batch in batches)]
        return [sections.shares_chart(mined.names, counts)]


def _dotted(mined: Found, _: Settings) -> Sequence[Block]:
    with connect() as db:
        dots = db.rows(f"SELECT across, up, segment - 1 FROM {mined.table(_POINTS).sql}")
    return [sections.map_chart(mined.assessment.map, mined.names, dots)]


GOAL = Segments()
