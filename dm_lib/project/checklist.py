"""The process review's checklist, filled in from the project itself."""

from collections import Counter
from collections.abc import Callable

from dm_lib.core.errors import UserError
from dm_lib.core.words import count, listing, series
from dm_lib.plan.brief import CHECKLIST, Situation
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project, aggregating
from dm_lib.project.sections.modeling import board
from dm_lib.report.later import later_warning
from dm_lib.report.review import Check, Result
from dm_lib.store.reviews import DeploymentPlan, MonitoringPlan

Found = tuple[Result, str]


def _tasks(project: Project, candidate: Candidate) -> Found:
    brief = project.business.brief
    done = {
        "the objective": brief.objectives.objective.strip(),
        "the success criteria": brief.all_criteria,
        "the economics": brief.economics or candidate.design.task.kind != "two classes",
        "the situation and its risks": brief.situation != Situation() or brief.risks,
        "the data-mining goal": brief.goal.goal.strip(),
        "the project plan": brief.steps,
    }
    if skipped := [task for task, result in done.items() if not result]:
        return "open", f"Skipped: {series(skipped)}."
    return "passed", "The objective, the situation, the goal and the plan are written down."


def _readiness(project: Project, candidate: Candidate) -> Found:
    left = [text for name, text in CHECKLIST.items() if name not in project.business.brief.checked]
    if len(left) == len(CHECKLIST):
        return "could not check", "Nobody has filled in the checklist on the Business page."
    return ("open", f"Not confirmed: {' '.join(left)}") if left else ("passed", "Every point is confirmed.")


def _findings(project: Project, candidate: Candidate) -> Found:
    """Names the columns alone, since a finding may quote a customer's values."""
    name = candidate.design.name
    if project.modeling.stale(candidate):
        return "could not check", "The findings are about newer data or another recipe."
    if candidate.renewal:
        return "could not check", f"The findings are about “{name}”, and it has newer rows."
    if not project.tables.profile(name):
        return "could not check", f"“{name}” has not been profiled. Open the Data page."
    unmended = [finding for finding, _ in project.preparation.remedies() if finding.severity != "note"]
    inputs = (None, *candidate.result.inputs)
    grave = [f for f in project.data.findings(name) if f.severity == "problem" and f.column in inputs]
    if left := {(finding.column or name, finding.code) for finding in (*unmended, *grave)}:
        places = listing(sorted({place for place, _ in left}))
        return "open", f"{count(len(left), 'finding')} left open, in {places}."
    return "passed", "No problem is left in the model’s inputs, nor any warning that a step would mend."


def _timing(project: Project, candidate: Candidate) -> Found:
    if late := project.modeling.late_inputs(candidate):
        return "open", f"The model uses {listing(late)}, not known before the decision."
    if asked := project.modeling.open_questions(candidate):
        return "open", f"The question is unanswered for {listing(asked)}."
    return "passed", "No question about a dominant or leaking column is unanswered."


def _current(project: Project, candidate: Candidate) -> Found:
    stale = project.modeling.stale(candidate)
    return ("open", stale) if stale else ("passed", "The data and the recipe are as they were in training.")


def _compared(project: Project, candidate: Candidate) -> Found:
    if candidate.renewal:
        return "passed", "It keeps the technique of the model that it renews, and was compared with that."
    if others := len(project.modeling.rivals(candidate)) - 1:
        return "passed", f"It was compared with {count(others, 'other model')} on the same folds."
    return "open", "No other model was tried on the same folds."


def _useful(project: Project, candidate: Candidate) -> Found:
    ranked = board(project, candidate)
    own, noun = ranked[candidate.name], ranked.measure.noun
    references = {
        f"the {each.result.learner.label.lower()}": each for each in ranked.entrants if each.is_reference
    }
    if unbeaten := [name for name, each in references.items() if not ranked.beats(own, each)]:
        return "open", f"In validation {noun}, it is not measurably better than {series(unbeaten, 'or')}."
    if not references:
        return "could not check", "No baseline was validated on the same folds. Train again."
    if project.business.brief.current_rule and not project.modeling.current_rule(candidate):
        return "could not check", "The current rule has not been validated on the same folds. Train again."
    return "passed", f"In validation {noun}, it beats {series(references)} by more than chance allows."


def _holdout(project: Project, candidate: Candidate) -> Found:
    if not candidate.design.counts.holdout:
        return "could not check", "No rows were held out."
    if not project.evaluation.is_open(candidate):
        return "open", "The holdout has not been opened for this model."
    if others := len({entry.body.model for entry in project.evaluation.openings(candidate)}) - 1:
        return "open", f"It was also opened for {count(others, 'other model')}, so its figures may flatter."
    return "passed", "It was opened for this model and no other."


def _lasting(project: Project, candidate: Candidate) -> Found:
    if later_warning(candidate.result):
        return "open", "It does materially worse on the latest rows than when periods are mixed."
    if candidate.result.later:
        return "passed", "It does about as well on the latest rows as when periods are mixed."
    return "could not check", "No column is set as the time, so the model was not tried on a later period."


def _criteria(project: Project, candidate: Candidate) -> Found:
    checks = project.evaluation.checks(candidate)
    verdicts = Counter(check.verdict for check in checks)
    note = f"Of {len(checks)}: {series(f'{n} {verdict}' for verdict, n in verdicts.items())}."
    if verdicts["not met"] or verdicts["too close to call"]:
        return "open", note
    if not checks or verdicts["cannot be checked"]:
        return "could not check", note if checks else "None are stated."
    return "passed", "Each is met."


def _planned(project: Project, candidate: Candidate) -> Found:
    watch = project.review.plan(MonitoringPlan)
    parts = {
        "a deployment plan": project.review.plan(DeploymentPlan),
        "a monitoring plan with an owner": watch and watch.owner.strip(),
    }
    if absent := [name for name, part in parts.items() if not part]:
        return "open", f"The Deployment page lacks {series(absent)}."
    return "passed", "Both plans are written, and monitoring has an owner."


_CHECKS: dict[str, Callable[[Project, Candidate], Found]] = {
    "No business task was skipped": _tasks,
    "The project was ready to start": _readiness,
    "Data findings were dealt with": _findings,
    "Inputs are known before the decision": _timing,
    "The results are current": _current,
    "Other techniques were tried": _compared,
    "The model beats the simple alternatives": _useful,
    "The holdout judged this model alone": _holdout,
    "The results last into a later period": _lasting,
    "The success criteria are met": _criteria,
    "Deployment and monitoring are planned": _planned,
}


@aggregating
def checklist(project: Project, candidate: Candidate) -> list[Check]:
    checks = []
    for title, check in _CHECKS.items():
        try:
            checks.append(Check(title, *check(project, candidate)))
        except UserError as refusal:
            checks.append(Check(title, "could not check", str(refusal)))
    return checks
