"""How the alerts stand, and what has been sent."""

from itertools import takewhile

from dm_lib.project.project import Project
from dm_lib.project.watch.alerts import dispatches, news_of, owed
from dm_lib.project.watch.channels import channels
from dm_lib.project.watch.incidents import open_incidents
from dm_lib.report.alerts import Logged, Standing, log_section, standing_section
from dm_lib.report.section import Section
from dm_lib.store.alerts import Channel, Dispatch
from dm_lib.store.catalog import Entry

_MOST_LISTED = 25


def standings(project: Project) -> list[Standing]:
    return [_standing(project, channel) for channel in channels(project)]


def overview(project: Project) -> Section:
    return standing_section(standings(project), open_incidents(project))


def log(project: Project) -> Section:
    def logged(entry: Entry[Dispatch]) -> Logged:
        body = entry.body
        name = project.catalog.get(Channel, body.channel).body.name
        return Logged(entry.at, name, news_of(project, body), body.sent, body.remark)

    return log_section([*map(logged, project.catalog.all(Dispatch)[-_MOST_LISTED:])])


def _standing(project: Project, channel: Entry[Channel]) -> Standing:
    tries = dispatches(project, channel)[::-1]
    failures = list(takewhile(lambda each: not each.body.sent, tries))
    since = failures[-1].at if failures else tries[0].at if tries else None
    cause = failures[0].body.remark if failures else ""
    return Standing(channel.body.name, channel.body.kind, len(owed(project, channel)), cause, since)
