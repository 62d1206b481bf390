"""Charts of a table, and the report on it that holds the pinned ones."""

from functools import lru_cache

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Relation
from dm_lib.learn.split import TRAINING
from dm_lib.profile.pins import Pin, TargetRate
from dm_lib.profile.results import Result
from dm_lib.profile.views import View
from dm_lib.project.project import Project
from dm_lib.report.collection import collection_section
from dm_lib.report.describe import describe_section, quality_section, target_section
from dm_lib.report.explore import predictor_section, view_section
from dm_lib.report.section import Answer, Section, Text


def explorable(project: Project, table: str) -> Relation:
    """The table; or, once it has the target, its training rows, so that no chart gives the holdout away."""
    design = project.data.design_of(table)
    return project.data.rows(design).where(TRAINING) if design else project.tables.table(table)


@lru_cache(maxsize=32)
def result(rows: Relation, view: View) -> Result:
    with connect() as db:
        return view.run(db, rows)


def chart(project: Project, table: str, view: View | TargetRate) -> Section:
    if not isinstance(view, TargetRate):
        return view_section(view, result(explorable(project, table), view))
    if not (design := project.data.design_of(table)):
        raise UserError("The target is no longer in this table. Choose it again, or unpin the chart.")
    return predictor_section(
        project.data.study(design), view.column, design.task.target, design.task.positive
    )


def pinned(project: Project, table: str, pin: Pin) -> Section:
    """The chart under its note. One that no longer suits the table says why."""
    try:
        section = chart(project, table, pin.view)
    except UserError as refusal:
        section = Section(pin.view.title, [Answer(str(refusal), "warning")])
    return Section(section.title, [*[Text(pin.note)] * bool(pin.note), *section.blocks])


def data_report(project: Project, table: str) -> list[Section]:
    """The four tasks of data understanding, for a table that has been profiled."""
    annotations, profile = project.tables.annotations(table), project.tables.profile(table)
    sections = [collection_section(project.tables.source(table).body.report)]
    if profile:
        sections.append(describe_section(profile, annotations.notes, project.preparation.roles(table)))
    sections.append(quality_section(project.data.findings(table)))
    if design := project.data.design_of(table):
        sections.append(target_section(project.data.study(design), design.task.target, design.task.positive))
    return [*sections, *(pinned(project, table, pin) for pin in annotations.pins)]
