"""`dm evidently` and `dm drift-test`."""

import os
import socket
import sys
from typing import TYPE_CHECKING

import click

from dm_lib.cli.terminal import deployment_option, emit, json_option, project_option, say, show_progress
from dm_lib.core.errors import UserError
from dm_lib.core.words import count

if TYPE_CHECKING:
    from dm_lib.project.project import Project

_HOST = "127.0.0.1"


@click.command()
@project_option
@click.option("--ui", is_flag=True, help="Also start Evidently’s app, for this machine only.")
@click.option("--port", type=click.IntRange(1, 65535), default=8000, show_default=True, help="For --ui.")
@json_option
def evidently(project: str, ui: bool, port: int, as_json: bool) -> None:
    """Bring the project’s Evidently workspace up to date, and say how to open it."""
    from dm_lib.monitor.evidence.engine import NO_TELEMETRY
    from dm_lib.monitor.evidence.workspace import stock_command
    from dm_lib.project.project import Project
    from dm_lib.project.watch.drift_reports import update_workspace, workspace_folder

    opened = Project.open(project)
    if ui:
        _refuse_if_taken(port)
    snapshots, folder = update_workspace(opened, show_progress), workspace_folder(opened)
    command = stock_command(folder)
    text = f"{count(sum(snapshots.values()), 'snapshot')} in {folder}\nOpen the workspace with: {command}"
    emit(as_json, {"workspace": folder, "snapshots": snapshots, "command": command}, text)
    if ui:
        say(f"Evidently’s app is starting at http://{_HOST}:{port}. Press Ctrl+C to stop it.")
        options = ["--workspace", str(folder), "--host", _HOST, "--port", str(port)]
        os.environ.update(NO_TELEMETRY)
        _become([sys.executable, "-P", "-m", "evidently.cli", "ui", *options])


def _become(command: list[str]) -> None:
    if os.name == "posix":
        os.execv(command[0], command)  # so that a signal to this process stops the server
    import subprocess

    sys.exit(subprocess.call(command))


def _refuse_if_taken(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError:
        raise UserError(f"Port {port} is in use, or closed to you. Give another with --port.") from None


@click.command("drift-test")
@click.argument("column", required=False)
@click.argument("method", required=False)
@click.option("--threshold", type=float, help="Default: Evidently’s own for the method.")
@project_option
@deployment_option
@json_option
def drift_test(
    column: str | None,
    method: str | None,
    threshold: float | None,
    project: str,
    deployment: str | None,
    as_json: bool,
) -> None:
    """Test COLUMN for drift with one of Evidently’s methods, and check the latest batch again.

    The METHOD “rule” goes back to our own. With only COLUMN, lists the methods that suit it; with neither, the
    tests that have been chosen.
    """
    from dm_lib.project.project import Project

    if threshold is not None and method is None:
        raise click.UsageError("--threshold needs a COLUMN and a METHOD.")
    opened = Project.open(project, deployment=deployment)
    if column is None:
        emit(as_json, *_chosen(opened))
    elif method is None:
        emit(as_json, *_offered(opened, column))
    else:
        emit(as_json, *_choose(opened, column, method, threshold))


def _chosen(project: "Project") -> tuple[dict[str, object], str]:
    from dm_lib.project.watch.column_tests import chosen, described

    tests = chosen(project)
    listed = [{"column": name, "method": c.method, "threshold": c.threshold} for name, c in tests.items()]
    return {"tests": listed}, "\n".join(described(tests))


def _offered(project: "Project", name: str) -> tuple[dict[str, object], str]:
    from dm_lib.monitor.evidence.methods import RULE, suitable
    from dm_lib.project.watch.column_tests import column_named

    methods = suitable(column_named(project, name))
    listed = [{"method": m.name, "threshold": m.threshold, "drift_when": m.fires} for m in methods]
    lines = [f"{m.name:<14} Drift when {m.condition(m.threshold)}" for m in methods]
    return {"methods": listed}, "\n".join([f"{RULE:<14} Our own, which allows for the batch’s size", *lines])


def _choose(
    project: "Project", name: str, method: str, threshold: float | None
) -> tuple[dict[str, object], str]:
    from dm_lib.monitor.evidence.checks import finding
    from dm_lib.monitor.evidence.methods import METHODS
    from dm_lib.project.watch.column_tests import choose, chosen, column_named

    entry, column = choose(project, name, method, threshold, show_progress), column_named(project, name)
    if choice := chosen(project).get(column.name):
        say(" ".join(METHODS[choice.method].cautions(column)))
    document, text = _chosen(project)
    if not entry:
        return document, text
    batch = entry.body
    found = [each for each in project.monitoring.drift(batch).columns if each.name == column.name]
    lines = [text, *(f"In “{batch.name}”: {finding(each)}" for each in found)]
    document |= {"batch": batch.name, "verdict": batch.verdict.level, "reason": batch.verdict.sentence}
    for each in found:
        document |= {"drifted": each.drifted, "value": each.tested and each.tested.value}
    return document, "\n".join([*lines, f"{batch.verdict.level.capitalize()}. {batch.verdict.sentence}"])
