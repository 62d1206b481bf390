"""Modeling."""

from dm_lib.project import sections
from dm_lib.project.project import Project
from dm_lib.report.modeling import design_text, importance_section, selection_answer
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
