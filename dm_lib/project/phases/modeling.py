"""Modeling, as the selected model shows it."""

from dm_lib.project.project import Project
from dm_lib.project.sections.modeling import card, leaderboard
from dm_lib.report.modeling import design_text, selection_answer
from dm_lib.report.section import Answer, Block, Section, missing

TASKS = ("Select technique", "Generate test design", "Build model", "Assess model")

_NO_MODEL = missing("a model", "Train one on the Modeling page.")


def chapter(project: Project) -> list[Section]:
    if not (selected := project.modeling.selected):
        return [Section(title, [_NO_MODEL]) for title in TASKS]
    learner = selected.result.learner
    parts: list[list[Block]] = [
        [Answer(f"{learner.title}: {learner.purpose}")],
        [Answer(design_text(selected.design))],
        [*card(project, selected).blocks],
        [selection_answer(selected.label, selected.result), *leaderboard(project, selected).blocks],
    ]
    return list(map(Section, TASKS, parts))
