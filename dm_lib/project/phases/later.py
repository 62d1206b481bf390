"""Modeling, evaluation and deployment."""

from dm_lib.core.words import count, series
from dm_lib.project import sections
from dm_lib.project.project import Project
from dm_lib.report.curves import Curve, curves_section
from dm_lib.report.lift import criteria_section, lift_section
from dm_lib.report.modeling import design_text, importance_section, selection_answer
from dm_lib.report.monitoring import BatchPoint, history_section
from dm_lib.report.palette import MAIN
from dm_lib.report.section import Answer, Block, Section, Text, missing

MODELING = ("Select technique", "Generate test design", "Build model", "Assess model")
DEPLOYMENT = ("Plan deployment", "Plan monitoring and maintenance", "Produce final report", "Review project")

_NO_MODEL = missing("a model", "Train one on the Modeling page.")


def modeling(project: Project) -> list[Section]:
    if not (selected := project.modeling.selected):
        return [Section(title, [_NO_MODEL]) for title in MODELING]
    learner = selected.result.learner
    parts: list[list[Block]] = [
        [Answer(f"{learner.title}: {learner.purpose}")],
        [Answer(design_text(selected.design))],
        [*importance_section(project.modeling.model(selected).importance).blocks],
        [selection_answer(selected.label, selected.result), *sections.leaderboard(project, selected).blocks],
    ]
    return list(map(Section, MODELING, parts))


def summary(project: Project) -> list[Section]:
    if not (selected := project.modeling.selected):
        return [Section("Decision", [_NO_MODEL])]
    ranking, policy = project.evaluation.best_evidence(selected), project.evaluation.policy(selected)
    criteria = criteria_section(project.business.brief.all_criteria, policy, ranking)
    curves = curves_section(Curve(selected.label, MAIN, ranking), policy)
    return [
        Section(
            "Decision", [*sections.recommendation(project, selected).blocks, *criteria.blocks, *curves.blocks]
        )
    ]


def tables(project: Project) -> list[Section]:
    selected = project.modeling.require_selected()
    return [lift_section(project.evaluation.best_evidence(selected), project.evaluation.policy(selected))]


def evaluation(project: Project) -> list[Section]:
    parts = [*summary(project), *(tables(project) if project.modeling.selected else ())]
    return [Section("Evaluate results", [block for part in parts for block in part.blocks])]


def process(project: Project) -> list[Section]:
    return [Section("Review process", [missing("the process review", "Make it on the Evaluation page.")])]


def deployment(project: Project) -> list[Section]:
    unwritten = missing("this part", "Write it on the Evaluation page.")
    parts: list[list[Block]] = [
        [_live(project), unwritten],
        [unwritten, *_batches(project)],
        _report(project),
        [unwritten],
    ]
    return list(map(Section, DEPLOYMENT, parts))


def _live(project: Project) -> Block:
    if not (live := project.deployments.live):
        return Text("No model is deployed yet. Deploy one on the Deployment page.")
    since = live.at.astimezone()
    text = f"{project.deployments.scorer.label} has been live since {since.day} {since:%B %Y}."
    return Text(f"{text} {project.deployments.stale or ''}".strip())


def _batches(project: Project) -> list[Block]:
    monitoring = project.monitoring
    points = [BatchPoint(b.name, b.verdict, monitoring.drift(b), b.delivered) for b in monitoring.history]
    return list(history_section(points).blocks)


def _report(project: Project) -> list[Block]:
    models, batches = len(project.modeling.candidates), len(project.monitoring.history)
    work = series(
        [
            count(len(project.tables.sources), "table"),
            count(models, "model"),
            count(batches, "batch", "batches"),
        ]
    )
    where = "The Evaluation page offers it in full or on one page, as a web page, a PDF or slides."
    return [Text(f"The report is drawn from the project as it stands: {work}. {where}")]
