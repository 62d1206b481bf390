"""A model explained in the table's own column names and units, from training rows alone.

With many classes, `about` names the one whose probability is explained; by default it is the positive one.
"""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from dm_lib.explain.background import Spread
from dm_lib.explain.points import Scale
from dm_lib.explain.units import reexpressed
from dm_lib.learn.learners.scorecard import Scorecard
from dm_lib.project import explaining as worked
from dm_lib.project.modeling import Candidate
from dm_lib.project.phases.privacy import private_columns
from dm_lib.project.project import Project, aggregating
from dm_lib.project.sections.structure import fired_rules
from dm_lib.report import explain as report
from dm_lib.report.document import Chapter, Document
from dm_lib.report.section import Chart, Charts, Section
from dm_lib.report.terms import exhibit_section, scorecard_section

_MAIN_INPUTS = 4
_MOST_EFFECTS = 10


def overview(project: Project, candidate: Candidate) -> list[Section]:
    """For the project report, so without rows, and without the values of columns that single people out."""
    private, model = private_columns(project, candidate.design.name), project.modeling.model(candidate)
    main = [name for name in inputs(project, candidate, private) if model.importance[name] >= report.SLIGHT]
    charts = [dependence(project, candidate, name) for name in main[:_MAIN_INPUTS]]
    pairs = Section(
        "How the score follows the main inputs", [Charts(charts[n : n + 2]) for n in range(0, len(charts), 2)]
    )
    sections = [importance(project, candidate), terms(project, candidate, private), pairs]
    return [section for section in sections if section.blocks]


def withheld(project: Project, candidate: Candidate) -> frozenset[str]:
    """The columns whose values this user may not see."""
    return frozenset() if project.actor.may_edit else private_columns(project, candidate.design.name)


def importance(project: Project, candidate: Candidate) -> Section:
    return report.importance_section(project.modeling.model(candidate).importance)


@aggregating
def inputs(project: Project, candidate: Candidate, private: Collection[str] = ()) -> dict[str, Spread]:
    """The most important first."""
    source = worked.explaining(project, candidate)
    names = (name for name in source.model.importance if name not in private)
    return {name: source.background.spreads[name] for name in names}


@aggregating
def dependence(project: Project, candidate: Candidate, name: str, about: str | None = None) -> Chart:
    found = worked.dependence_on(worked.explaining(project, candidate), name)
    return report.dependence_chart(found, _subject(candidate, about))


@aggregating
def terms(
    project: Project, candidate: Candidate, private: Collection[str] = (), every_level: bool = False
) -> Section:
    """Coefficients or points. It has no blocks for a model that has neither."""
    source = worked.explaining(project, candidate)
    if scale := _scale(source, candidate):
        return scorecard_section(source.card, scale, private, every_level)
    return exhibit_section(source.model, reexpressed(source.model, source.background), private)


def write_terms(project: Project, candidate: Candidate, path: Path) -> None:
    """The terms as an Excel workbook."""
    from dm_lib.report.excel import write_excel

    section = terms(project, candidate, withheld(project, candidate), every_level=True)
    write_excel(Document(project.name, candidate.label, [Chapter("Modeling", [section])]), path)


@aggregating
def what_if(
    project: Project,
    candidate: Candidate,
    values: Mapping[str, Any],
    about: str | None = None,
    private: Collection[str] = (),
) -> Section:
    """The score of a typical row with these values in place of its own, and the reasons."""
    source, subject = worked.explaining(project, candidate), _subject(candidate, about)
    row, found = worked.what_if(source, subject.about, {**source.background.typical, **values})
    points = scale.total(row.features)[0] if (scale := _scale(source, candidate)) else None
    (reasons,) = found.reasons(_MOST_EFFECTS, private)
    section = report.what_if_section(subject, found.scores[0], source.average, reasons, points)
    fired = (
        [] if private else [block for each in fired_rules(project, candidate, row) for block in each.blocks]
    )
    return Section(section.title, [*section.blocks, *fired])


def top_rows(project: Project, candidate: Candidate, about: str | None = None) -> Section:
    """It shows rows, so a reviewer is refused."""
    subject = _subject(candidate, about)
    keys, found = worked.top_rows(worked.explaining(project, candidate), subject.about)
    return report.top_rows_section(
        subject, candidate.design.key or "Row", keys, found.scores, found.reasons()
    )


def _subject(candidate: Candidate, about: str | None) -> report.Subject:
    return report.Subject(candidate.design.task, about or candidate.design.task.positive)


def _scale(source: worked.Explaining, candidate: Candidate) -> Scale | None:
    learner = candidate.result.learner
    return Scale(learner, source.model) if isinstance(learner, Scorecard) else None
