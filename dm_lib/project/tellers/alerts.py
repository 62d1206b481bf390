"""The history's sentences for alerts. Reviewers read them, so they give no address and no cause of failure."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.project.alerts import deed
from dm_lib.project.project import Project
from dm_lib.report.alerts import topic
from dm_lib.store.alerts import Channel, ChannelRemoval, Dispatch, Incident, IncidentEnd
from dm_lib.store.catalog import Entry

_ENDS = {
    "cleared": "",
    "model replaced": ", since another model is live",
    "superseded": ", since another trouble took its place",
}


def _end(project: Project, entry: Entry[IncidentEnd]) -> str:
    incident = project.catalog.get(Incident, entry.body.incident).body
    return f"closed the incident on {topic(incident)}{_ENDS[entry.body.how]}"


TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {
    Channel: lambda p, e: f"added the alert channel “{e.body.name}”",
    ChannelRemoval: lambda p, e: (
        f"removed the alert channel “{p.catalog.get(Channel, e.body.channel).body.name}”"
    ),
    Incident: lambda p, e: f"opened an incident on {topic(e.body)}",
    IncidentEnd: _end,
    Dispatch: lambda p, e: deed(p, e.body),
}
