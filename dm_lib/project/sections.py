"""A project's stored results as sections and sentences, for every front end to show alike."""

from dm_lib.evaluate.prospects import prospects
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.lift import recommendation_section
from dm_lib.report.modeling import design_text, later_warning, leaderboard_section, sampling_note
from dm_lib.report.section import Answer, Section, Text


def leaderboard(project: Project, candidate: Candidate) -> Section:
    """The model beside those that were validated on the same folds."""
    run = candidate.run.body
    results = {rival.label: rival.result for rival in project.modeling.rivals(candidate)}
    return leaderboard_section(results, [*run.refusals, *sampling_note(run.rows, candidate.design)])


def break_even(project: Project) -> Answer:
    from dm_lib.report.business import break_even_answer  # Altair is slow to import

    if not (economics := project.business.brief.economics):
        return Answer(
            "Say what the project is for, and what a contact costs and earns. You can load data first."
        )
    return break_even_answer(economics, project.data.average_value(economics))


def cost_benefit(project: Project) -> Section:
    from dm_lib.report.business import cost_benefit_section

    economics, design = project.business.brief.economics, project.data.design
    if not (economics and design and (value := project.data.average_value(economics)) is not None):
        return Section(
            "Cost-benefit analysis", [Text("It appears once the economics and the target are set.")]
        )
    counts = design.body.counts
    population, rate = economics.population or counts.labelled, counts.training_positives / counts.training
    return cost_benefit_section(economics, prospects(economics, population, rate, value))


def recommendation(project: Project, candidate: Candidate) -> Section:
    evaluation = project.evaluation
    tried_later = candidate.design.settings.by_time and evaluation.is_open(candidate)
    lasting = tried_later or not later_warning(candidate.result)
    section = recommendation_section(
        evaluation.policy(candidate), evaluation.best_evidence(candidate), lasting
    )
    answer, *rest = section.blocks
    doubted = project.modeling.stale(candidate) or project.modeling.open_questions(candidate)
    if doubted and isinstance(answer, Answer) and answer.tone == "good":
        return Section(section.title, [Answer(answer.text), *rest])
    return section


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
        f"Predicting whether “{task.target}” is “{task.positive}”. {design_text(candidate.design)}",
        *["Following your own recipe, and not the suggested one."] * candidate.recipe.edited,
        *(f"{step.describe()}. {step.reason}".strip() for step in excluded),
        *map(question, project.modeling.open_questions(candidate)),
        *([warning.text] if warning else []),
    ]
