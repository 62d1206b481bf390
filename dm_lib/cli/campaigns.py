"""`dm campaign` and `dm write`."""

import os
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.deployment import delivery_options, resolved
from dm_lib.cli.outcomes import outcome_options
from dm_lib.cli.terminal import (
    day_option,
    deployment_option,
    emit,
    json_option,
    project_option,
    say,
    show_progress,
)
from dm_lib.core.words import count, listing, percent

if TYPE_CHECKING:
    from dm_lib.campaign.outcomes import Reading
    from dm_lib.project.campaigns import Campaigns
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project

name_argument = click.argument("name")


@click.group()
def campaign() -> None:
    """Draw a list with a control group, and measure it once the outcomes are in."""


@campaign.command()
@name_argument
@delivery_options
@project_option
@deployment_option
@click.option("--top", type=int, metavar="N", help="At most N contacts. Default: the deployed cut-off.")
@click.option("--budget", type=float, help="The most to spend, with the fixed cost.")
@click.option("--control", type=float, metavar="SHARE", help="Of those selected, to hold back. Default: 0.1.")
@click.option("--sample", type=int, metavar="N", help="How many to contact at random below the cut-off.")
@click.option("--suppress", multiple=True, metavar="FILE|TABLE", help="People to leave out.")
@click.option("--suppress-key", metavar="COLUMN", help="The key’s name in those lists, if it differs.")
@click.option("--key", metavar="COLUMN", help="Default: the model’s key.")
@day_option("--start", help="The first day. Default: today.")
@click.option("--window", type=int, metavar="DAYS", help="For how long outcomes count. Default: 30.")
@click.option("--seed", help="The same seed gives the same draw. Default: NAME.")
@click.option("--reasons", is_flag=True, help="Add each person’s main reasons to the list.")
@click.option("--out", type=click.Path(path_type=Path), help="Also write the list.")
@json_option
def create(
    name: str,
    delivery: "Delivery",
    project: str,
    deployment: str | None,
    top: int | None,
    budget: float | None,
    suppress: tuple[str, ...],
    suppress_key: str | None,
    start: date | None,
    out: Path | None,
    as_json: bool,
    **rest: Any,
) -> None:
    """Draw the campaign NAME from FILE, which may also be a table of the project or a database address."""
    from dm_lib.campaign.plan import Plan
    from dm_lib.core.output import check_destination
    from dm_lib.project.campaign_list import Suppression
    from dm_lib.project.intake import Delivery

    if top is not None and budget is not None:
        raise click.UsageError("Give --top or --budget, not both.")
    if any("://" in each for each in suppress):
        raise click.UsageError(
            "--suppress takes a file or a table of the project. Bring the database’s table in with “dm import”."
        )
    size = "top N" if top is not None else "budget" if budget is not None else None
    given = {"size": size, "contacts": top, "budget": budget, "start": start, **rest}
    plan = Plan(**{field: value for field, value in given.items() if value is not None})
    opened, campaigns = _open(project, deployment)
    if out:
        check_destination(out, *delivery.files, *map(Path, suppress))
    lists = [Suppression(resolved(opened, Delivery(each)), suppress_key) for each in suppress]
    made = campaigns.create(name, resolved(opened, delivery), plan, lists, show_progress)
    if out:
        campaigns.export(made, out)
    for remark in made.body.remarks * as_json:  # the text has them already
        say(remark)
    _report(opened, name, as_json)


@campaign.command()
@name_argument
@delivery_options
@project_option
@outcome_options
@json_option
def outcomes(name: str, delivery: "Delivery", project: str, reading: "Reading", as_json: bool) -> None:
    """Load outcomes for NAME from FILE, a table of the project or a database address, and measure it."""
    opened, campaigns = _open(project)
    campaigns.load_outcomes(campaigns.named(name), resolved(opened, delivery), reading, show_progress)
    _report(opened, name, as_json)


@campaign.command()
@name_argument
@project_option
@json_option
def show(name: str, project: str, as_json: bool) -> None:
    """A campaign’s groups, and its results so far."""
    _report(_open(project)[0], name, as_json)


@campaign.command("list")
@project_option
@json_option
def list_(project: str, as_json: bool) -> None:
    """Every campaign, side by side."""
    from dm_lib.project.sections.campaigns import told
    from dm_lib.report.campaigns import trend_section
    from dm_lib.report.text import as_text

    opened, campaigns = _open(project)
    everyone = [told(opened, each) for each in campaigns.all]
    text = as_text(trend_section(everyone)) if everyone else "There are no campaigns."
    emit(as_json, {"campaigns": [_described(opened, each.campaign.name) for each in everyone]}, text)


@campaign.command()
@name_argument
@project_option
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Its suffix sets the format.")
@json_option
def export(name: str, project: str, out: Path, as_json: bool) -> None:
    """Write the list: those to contact, and nobody else."""
    _, campaigns = _open(project)
    rows = campaigns.export(campaigns.named(name), out)
    emit(as_json, {"rows": rows, "out": out}, f"Wrote {count(rows, 'contact')} to {out}.")


@campaign.command()
@name_argument
@project_option
@json_option
def adopt(name: str, project: str, as_json: bool) -> None:
    """Put the campaign’s measured success rate in the economics."""
    _, campaigns = _open(project)
    offer = campaigns.adopt(campaigns.named(name))
    text = f"The {offer.label} is now {percent(offer.measured)}. Deploy again to move the cut-off."
    emit(as_json, {offer.field: offer.measured}, text)


@campaign.command()
@name_argument
@project_option
@json_option
def withdraw(name: str, project: str, as_json: bool) -> None:
    """Take back a campaign whose list was never used."""
    _, campaigns = _open(project)
    campaigns.withdraw(entry := campaigns.named(name))
    emit(as_json, {"withdrawn": entry.body.name}, f"Withdrew “{entry.body.name}”.")


@click.command()
@click.argument("table")
@click.argument("address")
@project_option
@click.option("--to", metavar="[SCHEMA.]NAME", help="The database’s table. Default: TABLE.")
@click.option(
    "--existing",
    type=click.Choice(["refuse", "append", "replace"]),
    default="refuse",
    show_default=True,
    help="What to do if the database has that table.",
)
@json_option
def write(table: str, address: str, project: str, to: str | None, existing: Any, as_json: bool) -> None:
    """Write the project’s TABLE to a database, in one transaction. DM_DB_PASSWORD holds any password."""
    from dm_lib.ingest.writeback import Destination

    tables = _open(project)[0].tables
    destination = Destination(
        address, to or tables.spelled(table), existing, os.environ.get("DM_DB_PASSWORD")
    )
    rows = tables.write(table, destination, show_progress)
    text = f"Wrote {count(rows, 'row')} to “{destination.table}”."
    emit(as_json, {"table": destination.table, "rows": rows}, text)


def _open(project: str, deployment: str | None = None) -> tuple["Project", "Campaigns"]:
    from dm_lib.project.campaigns import Campaigns
    from dm_lib.project.project import Project

    opened = Project.open(project, deployment=deployment)
    return opened, Campaigns(opened)


def _described(project: "Project", name: str) -> dict[str, object]:
    from msgspec import to_builtins

    from dm_lib.campaign.selection import Group
    from dm_lib.project.campaigns import Campaigns

    campaigns = Campaigns(project)
    entry = campaigns.named(name)
    made, loaded = entry.body, campaigns.outcomes(entry)
    return {
        "campaign": made.name,
        "start": made.start,
        "end": made.end,
        "contacts": made.contacts.rows,
        "groups": {group.name.lower(): made.counts[group] for group in Group},
        "suppressed": to_builtins(made.suppressed),
        "promised": made.promised,
        "promised_profit": made.promised_profit,
        "tables": campaigns.tables(entry),
        "remarks": [*made.remarks, *(loaded.cautions + loaded.remarks if loaded else ())],
        "complete": bool(loaded and loaded.complete),
        "results": to_builtins(loaded and loaded.results),
    }


def _report(project: "Project", name: str, as_json: bool) -> None:
    from dm_lib.project.campaigns import Campaigns
    from dm_lib.project.sections.campaigns import one
    from dm_lib.report.text import as_text

    campaigns = Campaigns(project)
    entry = campaigns.named(name)
    text = "" if as_json else f"{as_text(one(project, entry))}\n\nTables: {listing(campaigns.tables(entry))}."
    emit(as_json, _described(project, name), text)
