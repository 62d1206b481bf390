"""A model's figures by segment and by period. Only columns that single nobody out can group the rows."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from dm_lib.core.db import connect
from dm_lib.core.errors import unknown
from dm_lib.core.table import ROW, Column, Relation, Table
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.segments import Segment, segments
from dm_lib.evaluate.terms import about
from dm_lib.profile.groups import groups
from dm_lib.project.modeling import Candidate
from dm_lib.project.phases.privacy import private_columns
from dm_lib.project.project import Project, aggregating
from dm_lib.report.palette import MAIN
from dm_lib.report.robustness import robustness_section, selection_section
from dm_lib.report.section import Section

_MOST_LEVELS = 14
_FIFTHS = ("First fifth", "Second fifth", "Third fifth", "Fourth fifth", "Last fifth")


def segment_columns(project: Project, candidate: Candidate) -> list[str]:
    """The columns that can group the rows: no key, free text or outcome. The time column comes first."""
    design, economics = candidate.design, project.evaluation.economics
    # A column that the latest version of the table has lost has no profile to vouch for it.
    profile = project.tables.profile(design.name)
    vouched = {column.name for column in profile.columns} if profile else set()
    barred = {design.task.target, design.key, design.settings.weight, economics and economics.realised_column}
    barred |= private_columns(project, design.name) | project.data.outcomes(design.source)
    dated = {column.name for column in design.table.columns if column.temporal} | {design.settings.time}
    names = [column.name for column in design.table.columns if column.name in vouched - barred]
    return sorted(names, key=lambda name: (name != design.settings.time, name not in dated))


@aggregating
def by_group(
    project: Project, candidate: Candidate, column: str | None, on_holdout: bool = True, colour: str = MAIN
) -> list[Section]:
    """Skill, then selection rates. With no column, the rows are grouped by their order in the table."""
    if column is not None and column not in (allowed := segment_columns(project, candidate)):
        raise unknown("column to group by", column, allowed)
    policy, rows = project.evaluation.policy(candidate), project.evaluation.rows(candidate, on_holdout)
    found = _segments(policy, rows, project.files.table(candidate.design.table), column)
    terms, by = about(policy.terms, rows.task), f"“{column}”" if column else "order in the table"
    return [robustness_section(by, found, terms, colour), selection_section(found, policy, terms)]


def by_period(project: Project, candidate: Candidate) -> list[Section]:
    """Skill over time, if the design says what time is."""
    settings = candidate.design.settings
    if not settings.by_time or settings.time not in (None, *segment_columns(project, candidate)):
        return []
    return by_group(project, candidate, settings.time)[:1]


@lru_cache(maxsize=32)
def _segments(policy: Policy, rows: Predictions, table: Table, column: str | None) -> Sequence[Segment]:
    if column is None:
        return segments(policy, rows, np.arange(len(rows)) * len(_FIFTHS) // len(rows), _FIFTHS)
    own = table.column(column)
    with connect() as db:
        db.register("wanted", {ROW: rows.position})
        cells = f"SELECT {ROW}, {own.sql} AS cell FROM {table.numbered.sql} JOIN wanted USING ({ROW})"
        db.run(f"CREATE TEMP TABLE cells AS {cells}")
        made = groups(db, Relation("cells", (Column("cell", own.type),)), "cell", _MOST_LEVELS)
        (group,) = db.arrays(f"SELECT {made.sql} FROM cells ORDER BY {ROW}")
    return segments(policy, rows, group, made.labels)
