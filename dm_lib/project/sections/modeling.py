"""What there is to say about trained models."""

from collections import Counter

from dm_lib.evaluate.leaderboard import placings
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.card import card_section
from dm_lib.report.design import design_text
from dm_lib.report.later import later_warning
from dm_lib.report.leaderboard import Board, Entrant, leaderboard_section, selection_answer
from dm_lib.report.section import Section


def board(project: Project, candidate: Candidate) -> Board:
    """The model, those that were validated on the same folds, and the references."""
    modeling = project.modeling
    references = filter(None, [modeling.baseline(candidate), modeling.current_rule(candidate)])
    field, measure = [*modeling.rivals(candidate), *references], modeling.measure(candidate.design)
    alone = Counter(each.result.label for each in field)
    labels = [each.label if alone[each.result.label] > 1 else each.result.label for each in field]
    placed = placings([modeling.predictions(each) for each in field], measure)
    return Board([Entrant(labels[each.entry], field[each.entry].result, each) for each in placed], measure)


def leaderboard(project: Project, candidate: Candidate, names: bool = False) -> Section:
    """With `names`, it also says what commands call each model."""
    latest = project.modeling.rivals(candidate)[-1]
    return leaderboard_section(
        board(project, candidate),
        project.modeling.require_selected().name,
        project.modeling.remarks(latest),
        names,
    )


def card(project: Project, candidate: Candidate) -> Section:
    ranked, importance = board(project, candidate), project.modeling.model(candidate).importance
    return card_section(ranked, ranked[candidate.name], importance, doubts(project, candidate))


def doubts(project: Project, candidate: Candidate) -> list[str]:
    stale = project.modeling.stale(candidate)
    return [*filter(None, [stale]), *map(question, project.modeling.open_questions(candidate))]


def question(column: str) -> str:
    return (
        f"Is “{column}” known before the decision? It predicts very well by itself. "
        "If it is recorded afterwards, these results cannot be repeated on new rows."
    )


def training_notes(project: Project, candidate: Candidate) -> list[str]:
    """What somebody who trained without the pages has not seen."""
    warning = later_warning(candidate.result)
    answer = selection_answer(board(project, candidate), candidate.name)
    excluded = [step for step in candidate.recipe.steps if isinstance(step, Exclude) and step.enabled]
    return [
        f"Predicting {candidate.design.task.describe()}. {design_text(candidate.design)}",
        *["Following your own recipe, and not the suggested one."] * candidate.recipe.edited,
        *(f"{step.describe()}. {step.reason}".strip() for step in excluded),
        *doubts(project, candidate),
        *[answer.text] * (answer.tone == "warning"),
        *([warning.text] if warning else []),
    ]
