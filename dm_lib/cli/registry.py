"""`dm deploy`, and `dm registry` with its moves."""

from typing import TYPE_CHECKING

import click

from dm_lib.cli import goals
from dm_lib.cli.terminal import (
    deployment_option,
    emit,
    goal_option,
    json_option,
    project_option,
    show_progress,
)

if TYPE_CHECKING:
    from dm_lib.project.lines import Version
    from dm_lib.project.project import Project

reason_option = click.option("--reason", default="", help="Why, for the history.")


@click.command()
@project_option
@deployment_option
@goal_option
@click.option("--model", metavar="M", help="Such as boosting-1. Default: the selected model.")
@click.option("--challenger", is_flag=True, help="Add it beside the champion, which stays live.")
@json_option
def deploy(
    project: str, deployment: str | None, goal: str | None, model: str | None, challenger: bool, as_json: bool
) -> None:
    """Make a model the live one, with today’s cut-off. A new name starts a new deployment."""
    opened = _open(project, deployment)
    if pursuit := opened.goals.meant(goal, model):
        goals.refuse_options({"--challenger": challenger, "--deployment": deployment}, pursuit)
        goals.deploy(pursuit, model, as_json)
        return
    candidate = opened.modeling.candidate(model) if model else opened.modeling.require_selected()
    _report(opened, opened.deployments.deploy(candidate, show_progress, challenger), "Deployed", as_json)


@click.group()
def registry() -> None:
    """List the deployments’ versions, and promote, roll back or retire them."""


@registry.command("list")
@project_option
@json_option
def list_(project: str, as_json: bool) -> None:
    """Every version of every deployment."""
    from dm_lib.project.sections.registry import versions
    from dm_lib.report.text import as_text

    opened = _open(project, None)
    lines = opened.deployments.lines.values()
    document = {"versions": [_described(opened, version) for line in lines for version in line.versions]}
    emit(
        as_json,
        document,
        "\n\n".join(as_text(versions(opened, line)) for line in lines) or "Nothing is deployed.",
    )


@registry.command()
@click.argument("version", type=int)
@project_option
@deployment_option
@reason_option
@json_option
def promote(version: int, project: str, deployment: str | None, reason: str, as_json: bool) -> None:
    """Make VERSION the champion."""
    opened = _open(project, deployment)
    _report(opened, opened.deployments.promote(version, reason), "Promoted", as_json)


@registry.command()
@project_option
@deployment_option
@reason_option
@json_option
def rollback(project: str, deployment: str | None, reason: str, as_json: bool) -> None:
    """Bring back the previous champion."""
    opened = _open(project, deployment)
    _report(opened, opened.deployments.roll_back(reason), "Rolled back to", as_json)


@registry.command()
@click.argument("version", type=int)
@project_option
@deployment_option
@reason_option
@json_option
def retire(version: int, project: str, deployment: str | None, reason: str, as_json: bool) -> None:
    """Withdraw the challenger VERSION."""
    opened = _open(project, deployment)
    _report(opened, opened.deployments.retire(version, reason), "Retired", as_json)


def _open(project: str, deployment: str | None) -> "Project":
    from dm_lib.project.project import Project

    return Project.open(project, deployment=deployment)


def _described(project: "Project", version: "Version") -> dict[str, object]:
    line, approval = project.deployments.lines[version.body.name], project.deployments.approval(version)
    inputs = project.modeling.model(project.modeling.candidate(version.body.model)).inputs
    return {
        "deployment": line.name,
        "version": line.number(version),
        "role": line.role(version),
        "model": version.body.model,
        "cutoff": version.body.policy.cutoff,
        "approved_by": approval and approval.author,
        "inputs": {column.name: column.type for column in inputs},
    }


def _report(project: "Project", version: "Version", did: str, as_json: bool) -> None:
    found = _described(project, version)
    emit(
        as_json,
        found,
        f"{did} {found['model']}: version {found['version']} of “{found['deployment']}”, now {found['role']}.",
    )
