"""`dm spark`."""

import sys
from pathlib import Path
from typing import Any

import click

from dm_lib.cli.terminal import NEEDS_ACTION, deployment_option, emit, json_option, pairs, project_option, say
from dm_lib.core.errors import UserError
from dm_lib.core.words import count


@click.command()
@click.argument("source", metavar="INPUT")
@project_option
@deployment_option
@click.option("--out", required=True, metavar="OUT", help="A Parquet folder, which must not exist yet.")
@click.option("--tables", is_flag=True, help="INPUT and OUT name tables in Spark’s catalog.")
@click.option(
    "--master", default="local[*]", metavar="URL", help="The cluster. Default: this machine’s cores."
)
@click.option(
    "--conf",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda _, __, values: pairs(values),
    help="A Spark setting.",
)
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark of numbers held as text.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")
@json_option
def spark(
    source: str,
    project: str,
    deployment: str | None,
    out: str,
    tables: bool,
    master: str,
    settings: dict[str, str],
    as_json: bool,
    **reading: Any,
) -> None:
    """Score the Parquet folder INPUT on Spark, and give a verdict on its drift if a model is deployed.

    Exits with 3 if the verdict calls for action.
    """
    from dm_lib.export.spark_session import session
    from dm_lib.project.project import Project
    from dm_lib.project.watch.work import announce

    opened = Project.open(project, deployment=deployment)
    opened.modeling.model(opened.deployments.scorer)  # so that a refusal comes before Spark's slow start
    if not tables and master.startswith("local") and Path(out).exists():
        raise UserError(f"“{out}” exists already. Write to a new name.")
    with session(master, settings) as started:
        from dm_lib.project.spark import check, record

        frame = started.table(source) if tables else started.read.parquet(source)
        batch = check(frame, project, deployment, **reading)
        writer = batch.scored.write.mode("errorifexists")
        (writer.saveAsTable if tables else writer.parquet)(out)

    record(opened, Path(source).name, batch)
    for remark in (*batch.remarks, *announce(opened)):
        say(remark)
    verdict, columns = batch.verdict, batch.drift.columns if batch.drift else ()
    document = {
        "model": batch.model,
        "rows": batch.rows,
        "out": out,
        "remarks": batch.remarks,
        "verdict": verdict and verdict.level,
        "reason": verdict and verdict.sentence,
        "columns": [column.document for column in columns],
    }
    judged = (
        f"{verdict.level.capitalize()}. {verdict.sentence}" if verdict else "Deploy it to check drift too."
    )
    emit(as_json, document, f"Scored {count(batch.rows, 'row')} with {batch.model} into {out}. {judged}")
    if verdict and verdict.needs_action:
        sys.exit(NEEDS_ACTION)
