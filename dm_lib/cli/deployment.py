"""`dm score`, and the options that say which rows to score."""

import os
import sys
from collections.abc import Callable
from datetime import date
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli import goals
from dm_lib.cli.terminal import (
    NEEDS_ACTION,
    day_option,
    deployment_option,
    emit,
    goal_option,
    json_option,
    project_option,
    reading_options,
    say,
    show_progress,
    source_option,
)
from dm_lib.core.errors import UserError
from dm_lib.core.words import count

if TYPE_CHECKING:
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project
    from dm_lib.project.scores import Extra


def delivery_options(command: Callable[..., None], required: bool = True) -> Callable[..., None]:
    """FILE and all that says how to read it, which reach the command as one `delivery`."""

    @click.argument("file", required=required)
    @click.option("--table", help="With a database address as FILE: the table to read.")
    @click.option("--sql", help="With a database address as FILE: the query to read.")
    @source_option
    @day_option("--as-of", help="The cut-off date for features from transactions.")
    @reading_options
    @wraps(command)
    def gathered(
        file: str | None,
        table: str | None,
        sql: str | None,
        fresh: dict[str, str],
        as_of: date | None,
        **rest: Any,
    ) -> None:
        from dm_lib.ingest.options import ReadOptions
        from dm_lib.project.intake import Delivery, Query

        options = ReadOptions(
            **{name: rest.pop(name) for name in ReadOptions.__struct_fields__ if name in rest}
        )
        query = Query(file, table, sql, os.environ.get("DM_DB_PASSWORD")) if file and "://" in file else None
        if not query and (table or sql):
            raise click.UsageError("--table and --sql need a database address as FILE.")
        command(
            delivery=Delivery(None if query else file, options, fresh, as_of, query),
            **rest,
        )

    return gathered


def resolved(project: "Project", delivery: "Delivery") -> "Delivery":
    """A path that leads to no file may name a table of the project."""
    from msgspec.structs import replace

    path, tables = delivery.path, project.tables
    is_table = path and not Path(path).is_file() and tables.spelled(path) in tables.sources
    return replace(delivery, path=None, table=path) if is_table else delivery


@click.command()
@delivery_options
@project_option
@deployment_option
@goal_option
@click.option("--model", metavar="M", help="Default: the deployed model, or else the selected one.")
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Its suffix sets the format.")
@click.option(
    "--add",
    "extras",
    multiple=True,
    type=click.Choice(["rank", "decile", "decision", "reasons"]),
    help="A further column.",
)
@click.option("--check", is_flag=True, help="Also record the rows as a batch, as “dm monitor” does.")
@json_option
def score(
    delivery: "Delivery",
    project: str,
    deployment: str | None,
    goal: str | None,
    model: str | None,
    out: Path,
    extras: tuple["Extra", ...],
    check: bool,
    as_json: bool,
) -> None:
    """Write FILE’s rows, in order, plus their scores. FILE may be a table of the project or a database address."""
    from msgspec import to_builtins

    from dm_lib.project.project import Project

    opened = Project.open(project, deployment=deployment)
    if pursuit := goals.served(opened, goal, model):
        goals.refuse_options({"--add": extras, "--deployment": deployment, "--check": check}, pursuit)
        goals.score(pursuit, model, resolved(opened, delivery), out, as_json)
        return
    candidate = opened.modeling.candidate(model) if model else opened.deployments.scorer
    if check and candidate.name != opened.deployments.require_live().body.model:
        raise UserError("Only the deployed model’s batches are checked. Leave out --model or --check.")
    scored = opened.scoring.score_file(candidate, resolved(opened, delivery), out, show_progress, extras)
    for remark in scored.remarks:
        say(remark)
    document = {"model": candidate.name, "out": out, **to_builtins(scored)}
    document["rows"] += scored.ineligible  # all that were written
    text, verdict = f"Scored {count(scored.rows, 'row')} with {candidate.name} into {out}.", None
    if check:
        from dm_lib.project.watch.work import announce

        verdict = opened.monitoring.check(resolved(opened, delivery), progress=show_progress).body.verdict
        document |= {"verdict": verdict.level, "reason": verdict.sentence}
        text += " ".join(["", f"{verdict.level.capitalize()}.", verdict.sentence, *announce(opened)])
    emit(as_json, document, text)
    if verdict and verdict.needs_action:
        sys.exit(NEEDS_ACTION)
