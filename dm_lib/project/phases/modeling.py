"""Modeling, as the selected model shows it."""

from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections import assessment, explain
from dm_lib.project.sections.modeling import board, doubts, leaderboard
from dm_lib.report import card
from dm_lib.report.design import design_text
from dm_lib.report.leaderboard import selection_answer
from dm_lib.report.section import Answer, Block, Section, missing

TASKS = ("Select technique", "Generate test design", "Build model", "Assess model")

_NO_MODEL = missing("a model", "Train one on the Modeling page.")


def chapter(project: Project) -> list[Section]:
    if not (selected := project.modeling.selected):
        return [Section(title, [_NO_MODEL]) for title in TASKS]
    ranked = board(project, selected)
    entrant, importance = ranked[selected.name], project.modeling.model(selected).importance
    inside = [block for section in explain.overview(project, selected) for block in section.blocks]
    parts: list[list[Block]] = [
        card.technique_blocks(selected.result.learner),
        [Answer(design_text(selected.design))],
        [*card.settings_blocks(entrant), *inside],
        [
            selection_answer(ranked, selected.name),
            *leaderboard(project, selected).blocks,
            *card.outlook_blocks(ranked, entrant, importance, doubts(project, selected)),
            *_errors(project, selected),
        ],
    ]
    return list(map(Section, TASKS, parts))


def _errors(project: Project, model: Candidate) -> list[Block]:
    """Without the plots that have a dot for each row, since a chapter holds only summaries."""
    sections = [assessment.errors(project, model, dots=False), assessment.bias_and_variance(project, model)]
    return [block for section in sections if section for block in section.blocks]
