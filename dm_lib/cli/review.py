"""`dm review` and `dm history`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from dm_lib.cli.terminal import emit, json_option, project_option, say

if TYPE_CHECKING:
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

    opened, candidate = _open(project, model)
    _report(opened, candidate, as_json, "\n\n".join(map(as_text, process(opened, candidate))))


@review.command()
@click.argument("text")
@model_options
def comment(text: str, project: str, model: str | None, as_json: bool) -> None:
    """Leave a comment on a model."""
    opened, candidate = _open(project, model)
    opened.review.comment(candidate, text)
    _report(opened, candidate, as_json, f"Commented on {candidate.name}.")


@review.command()
@reason_option
@yes_option
@model_options
def approve(reason: str, yes: bool, project: str, model: str | None, as_json: bool) -> None:
    """Approve a model with its data, recipe, cut-off and economics."""
    _sign(*_open(project, model), True, reason, yes, as_json)


@review.command()
@reason_option
@yes_option
@model_options
def reject(reason: str, yes: bool, project: str, model: str | None, as_json: bool) -> None:
    """Reject a model, giving the reason."""
    _sign(*_open(project, model), False, reason, yes, as_json)


@review.command()
@click.argument("step", type=click.Choice(["deploy", "stop", "business", "data", "preparation", "modeling"]))
@reason_option
@model_options
def decide(step: Step, reason: str, project: str, model: str | None, as_json: bool) -> None:
    """Record the decision: deploy, stop, or the phase to go back to."""
    from dm_lib.report.review import STEPS

    opened, candidate = _open(project, model)
    opened.review.decide(candidate, step, reason)
    _report(opened, candidate, as_json, f"Recorded the decision to {STEPS[step]}.")


@review.command()
@click.option("--off", is_flag=True, help="Lift the rule.")
@project_option
@json_option
def require(off: bool, project: str, as_json: bool) -> None:
    """Require approval before deployment."""
    from dm_lib.project.project import Project

    Project.open(project).signoffs.require(not off)
    emit(as_json, {"required": not off}, f"Deployment {'needs no' if off else 'now needs'} approval.")


@click.command()
@project_option
@json_option
def history(project: str, as_json: bool) -> None:
    """Print who did what, oldest first."""
    from dm_lib.project.history import events
    from dm_lib.project.project import Project
    from dm_lib.report.cells import printable
    from dm_lib.report.review import when

    past = events(Project.open(project))
    document = {"events": [asdict(event) | {"at": event.at.isoformat()} for event in past]}
    lines = [printable(f"{when(event.at)}  {event.author} {event.text}") for event in past]
    emit(as_json, document, "\n".join(lines) or "Nothing has been done yet.")


def _open(project: str, model: str | None) -> tuple[Project, Candidate]:
    from dm_lib.project.project import Project

    opened = Project.open(project)
    return opened, opened.modeling.candidate(model) if model else opened.modeling.require_selected()


def _sign(
    project: Project, candidate: Candidate, approved: bool, reason: str, yes: bool, as_json: bool
) -> None:
    from dm_lib.project.sections.review import case_section
    from dm_lib.report.text import as_text

    case = project.signoffs.case(candidate)
    if not yes:
        say(as_text(case_section(project, case)))
        click.confirm(f"\n{'Approve' if approved else 'Reject'} {candidate.name}?", abort=True, err=True)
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
