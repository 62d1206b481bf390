"""Telling each channel of each incident, once.

What is owed is worked out from the catalog, and a message is recorded only after it is sent. So a kill loses
none, and at worst repeats one, under the same id.
"""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from urllib.parse import urlencode

from filelock import FileLock, Timeout
from msgspec import structs

from dm_lib.access.server import server_for
from dm_lib.core.errors import UserError
from dm_lib.core.resources import home
from dm_lib.project.project import Project
from dm_lib.project.watch import incidents
from dm_lib.project.watch.channels import channels, destination, named
from dm_lib.report.alerts import News
from dm_lib.store.alerts import Channel, Dispatch, Incident, IncidentEnd
from dm_lib.store.catalog import Entry

_PATIENCE_SECONDS = 60


def notify(project: Project, now: datetime | None = None) -> list[str]:
    """Open and end incidents, and send all that is owed. Gives a sentence for each message, sent or not."""
    if not (project.actor.may_edit and channels(project)):
        return []
    try:
        # Not the catalog's lock, since a slow server must not hold up the pages.
        with FileLock(project.folder / "alerts.lock").acquire(_PATIENCE_SECONDS):
            project = Project(project.folder, project.actor)
            if changes := list(incidents.changes(project, now)):
                with project.catalog.transaction() as records:
                    records += changes
            return [said for channel in channels(project) for said in _send_owed(project, channel)]
    except Timeout:
        return ["Another run is still sending alerts. The next run will send what it leaves."]


def send_test(project: Project, name: str) -> Dispatch:
    project.actor.require_analyst("send alerts")
    return project.catalog.add(_try(project, named(project, name), News())).body


def owed(project: Project, channel: Entry[Channel]) -> list[News]:
    """Oldest first. A channel hears of each incident that was open at any time since it was added."""
    told = {each.body.about for each in dispatches(project, channel) if each.body.sent}
    ends = {end.body.incident: end for end in project.catalog.all(IncidentEnd)}
    due = []
    for incident in project.catalog.all(Incident):
        end = ends.get(incident.id)
        if not end or end.id > channel.id:
            due.append(News(incident))
            if end and end.body.how != "superseded":
                due.append(News(incident, end))
    return sorted((each for each in due if each.about not in told), key=lambda each: each.about or 0)


def dispatches(project: Project, channel: Entry[Channel]) -> list[Entry[Dispatch]]:
    return [each for each in project.catalog.all(Dispatch) if each.body.channel == channel.id]


def news_of(project: Project, dispatch: Dispatch) -> News:
    if dispatch.about is None:
        return News()
    end = next((each for each in project.catalog.all(IncidentEnd) if each.id == dispatch.about), None)
    return News(project.catalog.get(Incident, end.body.incident if end else dispatch.about), end)


def deed(project: Project, dispatch: Dispatch) -> str:
    name, news = project.catalog.get(Channel, dispatch.channel).body.name, news_of(project, dispatch)
    return f"{'sent' if dispatch.sent else 'could not send'} {news.description} to “{name}”"


def outcome(project: Project, dispatch: Dispatch) -> str:
    did = deed(project, dispatch)
    return f"{did[0].upper()}{did[1:]}. {dispatch.remark}".strip()


def _send_owed(project: Project, channel: Entry[Channel]) -> Iterator[str]:
    """After a failure the rest wait, so that no all-clear overtakes its alert."""
    for news in owed(project, channel):
        dispatch = _try(project, channel, news)
        # A schedule may meet the same failure every minute for days.
        if dispatch not in [each.body for each in dispatches(project, channel)[-1:]]:
            project.catalog.add(dispatch)
        if not dispatch.sent:
            yield f"{outcome(project, dispatch)} The next run tries again."
            return
        yield outcome(project, dispatch)


def _try(project: Project, channel: Entry[Channel], news: News) -> Dispatch:
    from dm_lib.monitor.sending import Message, send

    def id_of(record: int | None) -> str:
        return str(uuid.uuid5(uuid.NAMESPACE_OID, f"{channel.at} {record}") if record else uuid.uuid4())

    facts: dict[str, object] = {"event": news.event, "project": project.name}
    if incident := news.incident:
        facts |= {"incident": id_of(incident.id), "since": incident.at.isoformat(timespec="seconds")}
        facts |= structs.asdict(incident.body)
    message = Message(id_of(news.about), news.subject(project.name), news.body, _link(project), facts)
    try:
        sent, remark = True, send(destination(channel.body), message)
    except UserError as error:
        sent, remark = False, str(error)
    return Dispatch(channel=channel.id, about=news.about, sent=sent, remark=remark)


def _link(project: Project) -> str | None:
    """Only a shared server has an address that a reader can open."""
    with suppress(UserError, OSError):
        if (server := server_for("localhost")) and project.folder.parent == home():
            return f"{server.origin}/deployment?{urlencode({'project': project.name})}"
    return None
