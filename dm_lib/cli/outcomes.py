"""`dm outcomes`, and the options that say how to take a table of outcomes."""

import sys
from collections.abc import Callable
from datetime import date
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.deployment import delivery_options, resolved
from dm_lib.cli.monitor import described
from dm_lib.cli.terminal import (
    NEEDS_ACTION,
    day_option,
    deployment_option,
    emit,
    json_option,
    project_option,
    say,
    show_progress,
)

if TYPE_CHECKING:
    from dm_lib.campaign.outcomes import Reading
    from dm_lib.project.intake import Delivery


def outcome_options(command: Callable[..., None]) -> Callable[..., None]:
    """Options that reach the command as one `reading`."""

    @click.option(
        "--absent",
        required=True,
        type=click.Choice(["no", "no-if-contacted", "unknown"]),
        help="What it means that a key is not in FILE.",
    )
    @click.option("--key", metavar="COLUMN", help="Default: the model’s key.")
    @click.option("--outcome", metavar="COLUMN", help="Default: the model’s target.")
    @click.option("--only-hits", is_flag=True, help="There is no outcome column: everybody in FILE counts.")
    @click.option("--amount", metavar="COLUMN", help="What each outcome was worth.")
    @click.option("--margin", type=float, metavar="SHARE", help="The share of an amount that is profit.")
    @click.option("--date", "day", metavar="COLUMN", help="When it happened; only the window counts.")
    @day_option("--through", help="The last day that FILE covers. Default: today.")
    @click.option("--afresh", is_flag=True, help="Discard the outcomes that were loaded before.")
    @wraps(command)
    def gathered(**given: Any) -> None:
        from dm_lib.campaign.outcomes import Reading

        given["absent"] = given["absent"].replace("-", " ")
        command(reading=Reading(**{name: given.pop(name) for name in Reading.__struct_fields__}), **given)

    return gathered


@click.command()
@delivery_options
@project_option
@deployment_option
@outcome_options
@click.option(
    "--batch", metavar="NAME", help="Its name or number. Default: those that the keys and dates point to."
)
@click.option(
    "--window", type=int, metavar="DAYS", help="The response window. Default: as before, as planned, or 30."
)
@day_option("--start", help="The day on which the named batch was acted on. Default: its own date.")
@click.option("--final", is_flag=True, help="They are complete, even if the window has not closed.")
@json_option
def outcomes(
    delivery: "Delivery",
    project: str,
    deployment: str | None,
    reading: "Reading",
    batch: str | None,
    window: int | None,
    start: date | None,
    final: bool,
    as_json: bool,
) -> None:
    """Join the outcomes in FILE to the batches that were checked, and judge those again.

    FILE may be a table of the project or a database address. Exits with 3 if the model needs action.
    """
    from dm_lib.project.project import Project
    from dm_lib.project.sections.monitoring import standing
    from dm_lib.project.watch.health import health
    from dm_lib.project.watch.late_outcomes import Timing, load_outcomes
    from dm_lib.project.watch.work import announce

    opened, timing = Project.open(project, deployment=deployment), Timing(batch, window, start, final)
    judged = [
        each.body
        for each in load_outcomes(opened, resolved(opened, delivery), reading, timing, show_progress)
    ]
    for sentence in (
        *(judged[0].followed.remarks if judged[0].followed else ()),
        *announce(opened, show_progress),
    ):
        say(sentence)
    verdict = (found := health(opened)).verdict
    if verdict and verdict.needs_action and verdict not in [each.verdict for each in judged]:
        say(f"The model still needs action. {standing(found).text}")
    document = {"verdict": verdict and verdict.level, "batches": [described(opened, each) for each in judged]}
    emit(
        as_json,
        document,
        "\n".join(f"{b.name}: {b.verdict.level.capitalize()}. {b.verdict.sentence}" for b in judged),
    )
    if verdict and verdict.needs_action:
        sys.exit(NEEDS_ACTION)
