"""A project's alert channels: who is told of its incidents."""

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.table import fold
from dm_lib.monitor import destinations
from dm_lib.monitor.destinations import Destination, Email
from dm_lib.project.project import Project
from dm_lib.store.alerts import Channel, ChannelRemoval
from dm_lib.store.catalog import Entry

_LONGEST_NAME = 60


def channels(project: Project) -> list[Entry[Channel]]:
    removed = {removal.body.channel for removal in project.catalog.all(ChannelRemoval)}
    return [channel for channel in project.catalog.all(Channel) if channel.id not in removed]


def named(project: Project, name: str) -> Entry[Channel]:
    if not (channel := _find(project, name)):
        raise unknown("channel", name, [each.body.name for each in channels(project)])
    return channel


def add(project: Project, name: str, destination: Destination | None = None) -> Entry[Channel]:
    """Without a destination, the one of this name in `alerts.toml`."""
    project.actor.require_analyst("add a channel")
    if destination and project.actor.reach:
        raise UserError(
            "This server sends alerts only to the destinations in its settings. Choose one of those."
        )
    name = name.strip()
    # An address that was typed as the name would stay in the history for good.
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or "://" in name:
        raise UserError(f"Name the channel in up to {_LONGEST_NAME} characters, and not by its address.")
    with project.catalog.transaction() as records:
        if _find(project, name):
            raise UserError(f"There is already a channel “{name}”. Remove it first, or give another name.")
        by_mail = isinstance(destination or _preset(name), Email)
        key = destinations.keep(destination) if destination else None
        records.append(Channel(name, "email" if by_mail else "webhook", key))
    return named(project, name)


def remove(project: Project, name: str) -> Channel:
    with project.catalog.transaction() as records:
        channel = named(project, name)
        records.append(ChannelRemoval(channel.id))
    if channel.body.key:
        destinations.forget(channel.body.key)
    return channel.body


def destination(channel: Channel) -> Destination:
    return destinations.kept(channel.key) if channel.key else _preset(channel.name)


def _preset(name: str) -> Destination:
    if name not in (presets := destinations.presets()):
        raise unknown("destination in alerts.toml named", name, presets)
    return presets[name]


def _find(project: Project, name: str) -> Entry[Channel] | None:
    return next((each for each in channels(project) if fold(each.body.name) == fold(name.strip())), None)
