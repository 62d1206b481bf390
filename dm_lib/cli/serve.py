"""`dm serve`."""

import logging
import os

import click

from dm_lib.cli.terminal import deployment_option, project_option


@click.command()
@project_option
@deployment_option
@click.option("--host", default="127.0.0.1", show_default=True, help="Any but loopback requires a token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 for any free one."
)
@click.option("--allow-host", multiple=True, metavar="NAME", help="A name by which callers reach the server.")
@click.option("--no-log", is_flag=True, help="Do not keep requests as monitoring batches.")
@click.option(
    "--batch-rows",
    type=click.IntRange(100, 1_000_000),
    default=100_000,
    show_default=True,
    help="Make a batch of this many logged rows.",
)
@click.option(
    "--batch-hours",
    type=click.FloatRange(0, min_open=True),
    default=24,
    show_default=True,
    help="Or once the first is this old.",
)
def serve(
    project: str,
    deployment: str | None,
    host: str,
    port: int,
    allow_host: tuple[str, ...],
    no_log: bool,
    batch_rows: int,
    batch_hours: float,
) -> None:
    """Score rows over HTTP with the deployed model, or else the selected one.

    If DM_SERVE_TOKEN is set, callers must send it as “Authorization: Bearer …”.
    """
    from dm_lib.serve.guard import TOKEN_VARIABLE, Guard

    guard = Guard.of(host, os.environ.get(TOKEN_VARIABLE), allow_host)

    from dm_lib.project.project import Project
    from dm_lib.serve.logbook import Batching
    from dm_lib.serve.server import run

    messages = logging.getLogger("dm_lib.serve")
    messages.addHandler(logging.StreamHandler())
    messages.setLevel(logging.INFO)
    batching = None if no_log else Batching(batch_rows, batch_hours)
    run(Project.open(project, deployment=deployment), host, port, guard, batching)
