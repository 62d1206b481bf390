"""`dm review` and `dm history`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from dm_lib.cli import goals
from dm_lib.cli.terminal import emit, json_option, project_option, say
from dm_lib.core.errors import UserError

if TYPE_CHECKING:
    from dm_lib.project.goals.models import Fitted
    from dm_lib.project.goals.pursuit import Pursuit
    from dm_lib.project.modeling import Candidate
    from dm_lib.project.project import Project
    from dm_lib.store.reviews import Step

reason_option = click.option("--reason", default="", help="Why, in your own words.")
yes_option = click.option("--yes", is_flag=True, help="Sign without being shown the figures and asked.")


def model_options(command: Callable[..., None]) -> Callable[..., None]:
    model = click.option("--model", metavar="M", help="Default: the selected model.")
    return project_option(model(json_option(command)))


@click.group()
def review() -> None:
    """Review the process, comment on a model, and sign it off."""


@review.command()
@model_options
def show(project: str, model: str | None, as_json: bool) -> None:
    """Print the checklist, the decision and the sign-off."""
    from dm_lib.project.sections.review import process
    from dm_lib.report.text import as_text

    if mined := _mined(opened := _open(project), model):
        goals.review(opened, *mined, as_json)
        return
    candidate = _candidate(opened, model)
    _report(opened, candidate, as_json, "\n\n".join(map(as_text, process(opened, candidate))))


@review.command()
@click.argument("text")
@model_options
def comment(text: str, project: str, model: str | None, as_json: bool) -> None:
    """Leave a comment on a model."""
    if mined := _mined(opened := _open(project), model):
        pursuit, fitted = mined
        pursuit.release.comment(fitted, text)
        goals.review(opened, *mined, as_json, f"Commented on {fitted.name}.")
        return
    candidate = _candidate(opened, model)
    opened.review.comment(candidate, text)
    _report(opened, candidate, as_json, f"Commented on {candidate.name}.")


@review.command()
@reason_option
@yes_option
@model_options
def approve(reason: str, yes: bool, project: str, model: str | None, as_json: bool) -> None:
    """Approve a model with its data, recipe, cut-off and economics."""
    _sign(_open(project), model, True, reason, yes, as_json)


@review.command()
@reason_option
@yes_option
@model_options
def reject(reason: str, yes: bool, project: str, model: str | None, as_json: bool) -> None:
    """Reject a model, giving the reason."""
    _sign(_open(project), model, False, reason, yes, as_json)


@review.command()
@click.argument("step", type=click.Choice(["deploy", "stop", "business", "data", "preparation", "modeling"]))
@reason_option
@model_options
def decide(step: Step, reason: str, project: str, model: str | None, as_json: bool) -> None:
    """Record the decision: deploy, stop, or the phase to go back to."""
    from dm_lib.report.review import STEPS

    if _mined(opened := _open(project), model):
        raise UserError(
            "Only prediction has a process review. Use “dm review approve” or “dm review reject”."
        )
    candidate = _candidate(opened, model)
    opened.review.decide(candidate, step, reason)
    _report(opened, candidate, as_json, f"Recorded the decision to {STEPS[step]}.")


@review.command()
@click.option("--off", is_flag=True, help="Lift the rule.")
@project_option
@json_option
def require(off: bool, project: str, as_json: bool) -> None:
    """Require approval before deployment."""
    _open(project).signoffs.require(not off)
    emit(as_json, {"required": not off}, f"Deployment {'needs no' if off else 'now needs'} approval.")


@click.command()
@project_option
@json_option
def history(project: str, as_json: bool) -> None:
    """Print who did what, oldest first."""
    from dm_lib.project.history import events
    from dm_lib.report.cells import printable
    from dm_lib.report.review import when

    past = events(_open(project))
    document = {"events": [asdict(event) | {"at": event.at.isoformat()} for event in past]}
    lines = [printable(f"{when(event.at)}  {event.author} {event.text}") for event in past]
    emit(as_json, document, "\n".join(lines) or "Nothing has been done yet.")


def _open(project: str) -> Project:
    from dm_lib.project.project import Project

    return Project.open(project)


def _candidate(project: Project, model: str | None) -> Candidate:
    return project.modeling.candidate(model) if model else project.modeling.require_selected()


def _mined(project: Project, model: str | None) -> tuple[Pursuit, Fitted] | None:
    """The model that is meant, if it is not a predictive one."""
    pursuit = project.goals.meant(model=model)
    return (pursuit, pursuit.models.require(model)) if pursuit else None


def _confirm(case: str, name: str, approved: bool) -> None:
    say(case)
    click.confirm(f"\n{'Approve' if approved else 'Reject'} {name}?", abort=True, err=True)


def _sign(project: Project, model: str | None, approved: bool, reason: str, yes: bool, as_json: bool) -> None:
    from dm_lib.project.sections.review import case_section
    from dm_lib.report.text import as_text

    if mined := _mined(project, model):
        pursuit, fitted = mined
        if not yes:
            _confirm(goals.case(project, *mined), fitted.name, approved)
        pursuit.release.sign(fitted, approved, reason)
        goals.review(project, *mined, as_json, pursuit.release.approval(fitted).sentence)
        return
    case = project.signoffs.case(candidate := _candidate(project, model))
    if not yes:
        _confirm(as_text(case_section(project, case)), candidate.name, approved)
    project.signoffs.sign(case, approved, reason)
    _report(project, candidate, as_json, project.signoffs.approval(candidate).sentence)


def _report(project: Project, candidate: Candidate, as_json: bool, text: str) -> None:
    from dm_lib.project.checklist import checklist

    approval, decision = project.signoffs.approval(candidate), project.review.decision
    document = {
        "model": candidate.name,
        "state": approval.state,
        "reason": approval.sentence,
        "required": project.signoffs.required,
        "decision": decision.body.step if decision else None,
        "checks": [asdict(check) for check in checklist(project, candidate)] if as_json else [],
    }
    emit(as_json, document, text)
