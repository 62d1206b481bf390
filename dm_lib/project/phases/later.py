"""Modeling and evaluation."""

from dm_lib.project import sections
from dm_lib.project.project import Project
from dm_lib.project.sections.modeling import question
from dm_lib.report.curves import Curve, curves_section
from dm_lib.report.lift import criteria_section, lift_section
from dm_lib.report.modeling import design_text, importance_section, later_warning, selection_answer
from dm_lib.report.palette import MAIN
from dm_lib.report.section import Answer, Block, Section, missing

MODELING = ("Select technique", "Generate test design", "Build model", "Assess model")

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
    doubts = [
        project.modeling.stale(selected),
        *map(question, project.modeling.open_questions(selected)),
    ]
    cautions = [Answer(doubt, "warning") for doubt in doubts if doubt] + [
        *filter(None, [later_warning(selected.result)])
    ]
    criteria = criteria_section(project.business.brief.all_criteria, policy, ranking)
    curves = curves_section(Curve(selected.label, MAIN, ranking), policy)
    return [
        Section(
            "Decision",
            [*sections.recommendation(project, selected).blocks, *cautions, *criteria.blocks, *curves.blocks],
        )
    ]


def tables(project: Project) -> list[Section]:
    selected = project.modeling.require_selected()
    return [lift_section(project.evaluation.best_evidence(selected), project.evaluation.policy(selected))]


def evaluation(project: Project) -> list[Section]:
    parts = [*summary(project), *(tables(project) if project.modeling.selected else ())]
    return [Section("Evaluate results", [block for part in parts for block in part.blocks])]
