"""Deployment: the plans, each beside what has happened since."""

from collections.abc import Sequence

from dm_lib.core.words import count, series
from dm_lib.project.project import Project
from dm_lib.project.sections import campaigns
from dm_lib.project.sections.monitoring import challengers, points, unquoted_standing
from dm_lib.project.sections.review import plans
from dm_lib.report.monitoring import history_section
from dm_lib.report.performance import performance_section
from dm_lib.report.section import Block, Section, Text

TASKS = ("Plan deployment", "Plan monitoring and maintenance", "Produce final report", "Review project")


def chapter(project: Project) -> list[Section]:
    rollout, upkeep, closing = plans(project)
    parts: list[Sequence[Block]] = [
        [
            *([unquoted_standing(project)] if project.deployments.live else []),
            _live(project),
            *rollout.blocks,
        ],
        [*upkeep.blocks, *_batches(project), *campaigns.overview(project)],
        [_report(project)],
        closing.blocks,
    ]
    return list(map(Section, TASKS, parts))


def _live(project: Project) -> Text:
    if not (live := project.deployments.live):
        return Text("No model is deployed yet. Deploy one on the Deployment page.")
    since = live.at.astimezone()
    text = f"{project.deployments.scorer.label} has been live since {since.day} {since:%B %Y}."
    return Text(f"{text} {project.deployments.stale or ''}".strip())


def _batches(project: Project) -> list[Block]:
    batches = points(project, quoting=False)
    sections = [history_section(batches), performance_section(batches), *challengers(project)]
    return [block for section in sections for block in section.blocks]


def _report(project: Project) -> Text:
    work = [
        count(len(project.tables.sources), "table"),
        count(len(project.modeling.candidates), "model"),
        count(len(project.monitoring.history), "batch", "batches"),
    ]
    where = "The Evaluation page offers it in full or on one page, as a PDF, slides or a web page."
    return Text(f"The report is drawn from the project as it stands: {series(work)}. {where}")
