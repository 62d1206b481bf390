"""What there is to say about trained models."""

from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.modeling import design_text, later_warning, leaderboard_section
from dm_lib.report.section import Section


def leaderboard(project: Project, candidate: Candidate) -> Section:
    """The model beside those that were validated on the same folds."""
    results = {rival.label: rival.result for rival in project.modeling.rivals(candidate)}
    return leaderboard_section(results, project.modeling.remarks(candidate))


def question(column: str) -> str:
    return (
        f"Is “{column}” known before the decision? It predicts far better than any other column. "
        "If it is recorded afterwards, these results cannot be repeated on new rows."
    )


def training_notes(project: Project, candidate: Candidate) -> list[str]:
    """What somebody who trained without the pages has not seen."""
    task, warning = candidate.design.task, later_warning(candidate.result)
    excluded = [step for step in candidate.recipe.steps if isinstance(step, Exclude) and step.enabled]
    return [
        f"Predicting {task.describe()}. {design_text(candidate.design)}",
        *["Following your own recipe, and not the suggested one."] * candidate.recipe.edited,
        *(f"{step.describe()}. {step.reason}".strip() for step in excluded),
        *map(question, project.modeling.open_questions(candidate)),
        *([warning.text] if warning else []),
    ]
