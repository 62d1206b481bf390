"""What alerts say. They are made of names and counts alone, since a verdict's sentence can quote the data."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dm_lib.core.words import count, listing
from dm_lib.report.review import when
from dm_lib.report.section import Answer, Block, Grid, Heading, Section
from dm_lib.store.alerts import Incident, IncidentEnd, Trouble
from dm_lib.store.catalog import Entry

KINDS = {"webhook": "Webhook", "email": "E-mail"}

_TOPICS: dict[Trouble, str] = {
    "fix the feed": "the broken feed",
    "recalibrate": "the need to recalibrate",
    "retrain": "the need to retrain",
    "overdue": "the overdue batch",
}
_HEADLINES: dict[Trouble, str] = {
    "fix the feed": "The feed looks broken",
    "recalibrate": "The model needs recalibrating",
    "retrain": "The model needs retraining",
    "overdue": "A batch is overdue",
}
_REMEDIES: dict[Trouble, str] = {
    "fix the feed": "Correct the source and load the batch again before using any scores.",
    "recalibrate": "Check that the outcomes are complete, then recalibrate on the Deployment page.",
    "retrain": "Read the verdict on the Deployment page, and retrain on recent data.",
    "overdue": "Check the job that delivers the batches.",
}


@dataclass(frozen=True)
class News:
    """What one message tells: that an incident has opened, or has ended. With neither, it is a test."""

    incident: Entry[Incident] | None = None
    end: Entry[IncidentEnd] | None = None

    @property
    def about(self) -> int | None:
        record = self.end or self.incident
        return record.id if record else None

    @property
    def event(self) -> str:
        return "all-clear" if self.end else "alert" if self.incident else "test"

    @property
    def description(self) -> str:
        return f"the {self.event} on {topic(self.incident.body)}" if self.incident else "a test"

    def subject(self, project: str) -> str:
        if not self.incident:
            return f"[{project}] A test from DM Workbench"
        body = self.incident.body
        if self.end:
            return f"[{project}] All clear on {topic(body)}"
        return f"[{project}] {_HEADLINES[body.trouble]} for “{body.deployment}”"

    @property
    def body(self) -> str:
        if not self.incident:
            return "Alerts reach this channel. Nothing needs doing."
        incident, since = self.incident.body, when(self.incident.at)
        if self.end:
            return f"The alert of {since} is over: {_relief(incident, self.end.body)}."
        columns = f" Look at {listing(incident.columns)}." if incident.columns else ""
        return f"{_finding(incident)}{columns} {_REMEDIES[incident.trouble]}\nNoticed on {since}."


@dataclass(frozen=True)
class Standing:
    """How one channel is doing."""

    name: str
    kind: str
    waiting: int
    failure: str
    """The cause, if the last try failed."""
    last: datetime | None
    """When it was last reached, or began to fail."""

    @property
    def sentence(self) -> str:
        waiting = f" {count(self.waiting, 'message is', 'messages are')} waiting." * bool(self.waiting)
        if not self.last:
            return f"Nothing has been sent yet.{waiting}"
        if self.failure:
            return f"Failing since {when(self.last)}. {self.failure}{waiting}"
        return f"Last reached on {when(self.last)}.{waiting}"


@dataclass(frozen=True)
class Logged:
    """One try at sending a message."""

    at: datetime
    channel: str
    news: News
    sent: bool
    remark: str


def topic(incident: Incident) -> str:
    return f"{_TOPICS[incident.trouble]} for “{incident.deployment}”"


def standing_section(channels: Sequence[Standing], open_: Sequence[Entry[Incident]]) -> Section:
    if not channels:
        advice = "Add a channel to hear of a broken feed, a failing model or an overdue batch."
        return Section("Alerts", [Answer(f"Nobody is told when a model needs attention. {advice}")])
    names = listing(each.name for each in channels)
    if failing := [each.name for each in channels if each.failure]:
        answer = Answer(f"Alerts are not reaching {listing(failing)}.", "bad")
    elif open_:
        answer = Answer(f"{count(len(open_), 'incident is', 'incidents are')} open.", "warning")
    else:
        answer = Answer(f"No incident is open. The next one goes to {names}.", "good")
    headings = [Heading("Since"), Heading("Deployment"), Heading("Trouble"), Heading("Columns")]
    rows = [
        (when(each.at), each.body.deployment, _HEADLINES[each.body.trouble], listing(each.body.columns))
        for each in open_
    ]
    return Section("Alerts", [answer, *_grid(headings, rows, "Open incidents")])


def log_section(log: Sequence[Logged]) -> Section:
    """`log` has the oldest first."""
    headings = [Heading("When"), Heading("Channel"), Heading("Message"), Heading("Result")]
    rows = [
        (
            when(each.at),
            each.channel,
            each.news.description[0].upper() + each.news.description[1:],
            f"{'Sent' if each.sent else 'Failed'}. {each.remark}".strip(),
        )
        for each in reversed(log)
    ]
    return Section("Latest messages", _grid(headings, rows))


def _grid(headings: Sequence[Heading], rows: Sequence[Sequence[object]], title: str = "") -> list[Block]:
    return [Grid(headings, rows, title)] if rows else []


def _finding(incident: Incident) -> str:
    if incident.days_overdue:
        return f"The next batch for {incident.model_label} is {count(incident.days_overdue, 'day')} overdue."
    if not incident.rows:
        return f"A file for {incident.model_label} could not be checked."
    return f"{incident.model_label} got the verdict “{incident.trouble}” on a batch of {count(incident.rows, 'row')}."


def _relief(incident: Incident, end: IncidentEnd) -> str:
    if end.how == "model replaced":
        return f"{incident.model_label} is no longer live"
    return (
        "no batch is overdue now" if incident.trouble == "overdue" else "the verdict now calls for no action"
    )
