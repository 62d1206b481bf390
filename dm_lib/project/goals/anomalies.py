"""The goal of finding unusual rows, and changes in a measure over time."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec.structs import asdict, replace

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.params import Param, Settings
from dm_lib.core.progress import Progress
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.discover.anomalies.detector import Detector
from dm_lib.discover.anomalies.reasons import completed, reasons
from dm_lib.discover.anomalies.search import Anomalies, Detecting, Ranking, Watch, find_anomalies
from dm_lib.discover.outputs import write_pieces
from dm_lib.discover.space import Prepared, survey
from dm_lib.model.scored import kept_name
from dm_lib.monitor.shares import Flagged, judge_rate
from dm_lib.profile.kinds import is_birth_date
from dm_lib.profile.summary import ColumnProfile
from dm_lib.project.goals.comparing import MANY_LEVELS, amounts, suggested, weights
from dm_lib.project.goals.goal import Checked, Described, Fit, Goal, Kept, Measure, Mined, Output, View
from dm_lib.report.goals import anomalies as sections
from dm_lib.report.goals.comparing import preparation_section
from dm_lib.report.section import Block, Section

Found = Mined[Watch, Detecting, Detector, Anomalies]

RANKED = "Ranked rows"
_OUTPUTS = (
    Column("anomaly_score", "number"),
    Column("anomaly", "boolean"),
    Column("anomaly_reasons", "text"),
)
_LISTED = (Column("anomaly_rank", "integer"), Column("anomaly_row", "integer"), *_OUTPUTS)
_WORKING_DAYS, _FILLED = 0.6, 0.9  # the share of days, and of longer periods, that a series has rows for
_SEVERAL = 4  # rows a day, whose sum is nobody’s own value
_PACES = (7, 365.25 / 12, 365.25 / 4, 365.25)


class Listing(Settings, frozen=True):
    first: Annotated[int, Param("From rank", low=1)] = 1


class Outliers(Goal[Watch, Prepared, Detecting, Detector, Anomalies, Flagged]):
    key = "anomalies"
    title = "Find anomalies"
    question = "Which rows are unlike the rest, and when did a measure change?"
    scoring = (
        "Each row gets an anomaly score and a flag, and each flagged row the values that make it unusual."
    )
    measures = (
        Measure("Stability", sections.STABILITY, True, sections.STABLE, share=True),
        Measure("Flagged in new rows", sections.EXPECTED, False, 0.02, share=True),
    )
    setup, prepared, method = Watch, Prepared, Detecting
    model, assessment, figures = Detector, Anomalies, Flagged

    def suggest(self, table: Described, given: Mapping[str, Any]) -> Watch:
        """Counting rows says nothing in a series with one for each date, so then the last amount is the measure."""
        dates = [c for c in table.columns if c.type in ("date", "timestamp") and not is_birth_date(c.name)]
        date = next((c for c in dates if given.get("date", c.name) == c.name and not c.dull), None)
        measures = amounts(table) if date and _is_series(date) else []
        return Watch(
            **asdict(suggested(table, given)),
            key=table.key,
            date=date.name if date else None,
            measure=measures[-1] if measures else None,
        )

    def prepare(self, db: Db, rows: Table, setup: Watch, progress: Progress) -> Prepared:
        if setup.measure and not setup.date:
            raise UserError(
                f"“{setup.measure}” cannot be followed over time without a date. Choose a date column."
            )
        return survey(db, rows, setup).prepared(rows.rows)

    def preparation(self, setup: Watch, prepared: Prepared) -> Section:
        return preparation_section(prepared, sections.treatment, sections.PREPARATION)

    def fit(
        self, db: Db, rows: Table, setup: Watch, method: Detecting, folder: Path, progress: Progress
    ) -> Fit[Detector, Anomalies]:
        detector, found, ranking = find_anomalies(db, rows, setup, method, progress)
        values = found.trust.stability, _expected(found).rate
        measures = {measure.name: value for measure, value in zip(self.measures, values, strict=True)}
        ranked = Kept(_ranked(db, rows, ranking, detector, folder))
        return Fit(sections.title(method), detector, found, measures, {RANKED: ranked})

    def inputs(self, mined: Found) -> Sequence[str]:
        return mined.model.space.names

    def watched(self, mined: Found) -> Mapping[str, float]:
        """Among hundreds of products or merchants, new ones are no sign of a broken feed."""
        space = mined.model.space
        return weights(
            replace(space, categories=tuple(c for c in space.categories if len(c.keys) <= MANY_LEVELS))
        )

    def modeling(self, mined: Found) -> Sequence[Section]:
        found = mined.assessment
        changes = [sections.changes_section(found.timeline)] if found.timeline else []
        return [sections.anomalies_section(found, mined.model.threshold, mined.method), *changes]

    def evaluation(self, mined: Found) -> Sequence[Section]:
        return [sections.trust_section(mined.assessment)]

    def views(self, mined: Found) -> Sequence[View[Any]]:
        return [View("Unusual rows", Listing(), partial(_list, mined), private=True)]

    def score(self, db: Db, mined: Found, rows: Table, folder: Path, progress: Progress) -> Output:
        pieces = _scored(db, mined.model, rows, progress)
        found = write_pieces(folder / "anomalies.parquet", _OUTPUTS, pieces)
        joined = f"({found.query}) AS found POSITIONAL JOIN ({rows.query}) AS given"
        return Output(Relation(f"(SELECT {_found(mined.model)} FROM {joined})", _OUTPUTS), beside=True)

    def check(self, db: Db, mined: Found, rows: Table, folder: Path, progress: Progress) -> Checked[Flagged]:
        detector = mined.model
        scores = (detector.score(detector.points(cells)) for cells in detector.space.read(db, rows))
        batch = Flagged(rows.rows, sum(int((piece > detector.threshold).sum()) for piece in scores))
        return Checked(judge_rate(_expected(mined.assessment), batch), batch)

    def batch(self, mined: Found, figures: Flagged) -> Sequence[Block]:
        return [sections.batch_figures(_expected(mined.assessment), figures)]

    def trend(self, mined: Found, batches: Sequence[tuple[str, Flagged]]) -> Sequence[Block]:
        return [sections.rates_chart(_expected(mined.assessment), batches)]


def _is_series(date: ColumnProfile) -> bool:
    """Whether dates come at a steady pace, one to a row. Scattered ones may be people’s, and reports draw them."""
    first, last = (datetime.fromisoformat(str(end)) for end in (date.minimum, date.maximum))
    days, steps = (last - first).days, date.distinct - 1

    def paced(period: float) -> bool:
        periods = round(days / period)
        return abs(days - periods * period) <= min(3, period / 10) and _FILLED * periods <= steps <= periods

    daily = steps >= days * (_WORKING_DAYS if first.time() == last.time() else _SEVERAL)
    return date.distinct == date.present and (daily or any(map(paced, _PACES)))


def _expected(found: Anomalies) -> Flagged:
    """Rows look less odd to a model that has seen them, so the rate in unseen rows stands if it is higher."""
    rates = Flagged(found.rows, found.flagged), Flagged(found.trust.rows, found.trust.flagged)
    return max(rates, key=lambda each: each.rate)


def _scored(db: Db, detector: Detector, rows: Table, progress: Progress) -> Iterator[list[np.ndarray]]:
    done = 0
    for cells in detector.space.read(db, rows):
        progress(done / rows.rows, "Scoring the rows")
        scores, said = detector.score(detector.points(cells)), np.full(len(cells), None)
        flagged, done = scores > detector.threshold, done + len(cells)
        said[flagged] = reasons(detector, cells[flagged])
        yield [scores, flagged, said]


def _found(detector: Detector) -> str:
    """SQL for the columns of `found`, with their reasons completed from the rows `given`."""
    return (
        f"found.* REPLACE ({completed(detector.space, 'found.anomaly_reasons', 'given')} AS anomaly_reasons)"
    )


def _ranked(db: Db, rows: Table, ranking: Ranking, detector: Detector, folder: Path) -> Table:
    """The listed rows, whole, after their rank, their number in the table and what scoring gives."""
    ranks, flagged = np.arange(len(ranking.places)) + 1, ranking.scores > detector.threshold
    piece = [ranks, ranking.places + 1, ranking.scores, flagged, ranking.reasons]
    listed = write_pieces(folder / "listed.parquet", _LISTED, [piece])
    own = [Column(kept_name(c.name, rows.names, listed.names), c.type) for c in rows.columns]
    cells = (
        f"given.{sql.name(a.name)} AS {sql.name(b.name)}" for a, b in zip(rows.columns, own, strict=True)
    )
    query = f"""
        SELECT {_found(detector)}, {", ".join(cells)} FROM ({listed.query}) AS found
        JOIN {rows.numbered.sql} AS given ON given.{ROW} + 1 = found.anomaly_row ORDER BY 1"""
    return Table.write(db, query, folder / "ranked.parquet", [*_LISTED, *own])


def _list(mined: Found, listing: Listing) -> Sequence[Block]:
    table = mined.table(RANKED)
    labels = list(dict.fromkeys(filter(None, [mined.setup.key, mined.setup.date])))
    cells = [*(column.sql for column in _LISTED), *(f"{sql.name(name)}::VARCHAR" for name in labels)]
    with connect() as db:
        page = f"LIMIT {sections.PAGE_ROWS} OFFSET {min(listing.first, table.rows) - 1}"
        rows = db.rows(f"SELECT {', '.join(cells)} FROM {table.sql} {page}")
    return sections.ranked_blocks(mined.assessment, labels, rows)


GOAL = Outliers()
