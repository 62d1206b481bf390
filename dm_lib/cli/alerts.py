"""`dm alerts`: the channels that are told of a project's incidents."""

import sys
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.terminal import emit, json_option, project_option, say

if TYPE_CHECKING:
    from dm_lib.monitor.destinations import Destination
    from dm_lib.project.project import Project


@click.group()
def alerts() -> None:
    """Add, list, test and remove the channels that alerts go to, and retry what failed."""


@alerts.command()
@click.argument("name")
@project_option
@click.option(
    "--webhook", metavar="URL", help="Post to this address. With “-”, it is read from standard input."
)
@click.option("--to", multiple=True, metavar="ADDRESS", help="Send e-mail to this address.")
@click.option("--from", "sender", metavar="ADDRESS", help="The e-mail’s sender.")
@click.option("--host", help="The mail server.")
@click.option("--port", type=int, help="Default: 587, 465 or 25, by the encryption.")
@click.option("--security", type=click.Choice(["starttls", "tls", "none"]), help="Default: starttls.")
@click.option("--user", help="The mail user. The password is read from DM_SMTP_PASSWORD.")
@json_option
def add(
    name: str, project: str, webhook: str | None, to: tuple[str, ...], as_json: bool, **mail: Any
) -> None:
    """Add the channel NAME. With neither --webhook nor --to, it is the destination NAME in alerts.toml."""
    from dm_lib.project.watch import channels
    from dm_lib.project.watch.alerts import notify

    opened = _open(project)
    channel = channels.add(opened, name, _destination(webhook, mail | {"to": ", ".join(to) or None})).body
    text = f"Added the channel “{channel.name}”. Try it with “dm alerts test”."
    emit(as_json, {"name": channel.name, "kind": channel.kind}, text)
    for sentence in notify(opened):
        say(sentence)


@alerts.command("list")
@project_option
@json_option
def list_(project: str, as_json: bool) -> None:
    """Show the channels, the open incidents and the latest messages."""
    from dm_lib.project.sections.alerts import log, overview, standings
    from dm_lib.report.alerts import KINDS
    from dm_lib.report.section import Section, Text
    from dm_lib.report.text import as_text

    opened = _open(project)
    each = [Text(f"{one.name} ({KINDS[one.kind].lower()}): {one.sentence}") for one in standings(opened)]
    sections = (overview(opened), Section("Channels", each), log(opened))
    emit(as_json, _state(opened), "\n\n".join(as_text(section) for section in sections if section.blocks))


@alerts.command()
@click.argument("name")
@project_option
@json_option
def test(name: str, project: str, as_json: bool) -> None:
    """Send a test to the channel NAME."""
    from dm_lib.core.errors import UserError
    from dm_lib.project.watch.alerts import outcome, send_test

    opened = _open(project)
    dispatch = send_test(opened, name)
    if not dispatch.sent:
        raise UserError(outcome(opened, dispatch))
    emit(as_json, {"name": name, "remark": dispatch.remark or None}, outcome(opened, dispatch))


@alerts.command()
@click.argument("name")
@project_option
@json_option
def remove(name: str, project: str, as_json: bool) -> None:
    """Remove the channel NAME, and forget its address."""
    from dm_lib.project.watch import channels

    channel = channels.remove(_open(project), name)
    emit(as_json, {"name": channel.name}, f"Removed the channel “{channel.name}”.")


@alerts.command()
@project_option
@json_option
def retry(project: str, as_json: bool) -> None:
    """Send every message that is waiting. Exits 1 if any still is."""
    from dm_lib.project.watch.alerts import notify

    said = notify(_open(project))
    state = _state(_open(project))
    emit(as_json, state, "\n".join(said) or "No message is waiting.")
    if any(channel["waiting"] for channel in state["channels"]):
        sys.exit(1)


def _destination(webhook: str | None, options: dict[str, Any]) -> "Destination | None":
    from dm_lib.monitor.destinations import Email, Webhook

    mail = {name: value for name, value in options.items() if value is not None}
    if webhook is not None and mail:
        raise click.UsageError("A channel is a webhook or e-mail. Add one channel for each.")
    if webhook is not None:
        return Webhook((sys.stdin.readline() if webhook == "-" else webhook).strip())
    if mail and not {"to", "sender", "host"} <= set(mail):
        raise click.UsageError("E-mail needs --to, --from and --host.")
    return Email(**mail) if mail else None


def _state(project: "Project") -> dict[str, list[dict[str, object]]]:
    from msgspec.structs import asdict

    from dm_lib.project.sections.alerts import standings
    from dm_lib.project.watch.incidents import open_incidents

    return {
        "channels": [
            {"name": each.name, "kind": each.kind, "waiting": each.waiting, "failure": each.failure or None}
            for each in standings(project)
        ],
        "incidents": [
            {"since": each.at.isoformat(timespec="seconds"), **asdict(each.body)}
            for each in open_incidents(project)
        ],
    }


def _open(project: str) -> "Project":
    from dm_lib.project.project import Project

    return Project.open(project)
