"""The history's sentences for monitoring. Reviewers read them, so they give no address and no cause of failure."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.core.words import count, listing
from dm_lib.monitor.evidence.methods import METHODS
from dm_lib.project.project import Project
from dm_lib.project.watch.alerts import deed
from dm_lib.report.alerts import topic
from dm_lib.store.alerts import Channel, ChannelRemoval, Dispatch, Incident, IncidentEnd
from dm_lib.store.batches import Reset, Taken
from dm_lib.store.catalog import Entry
from dm_lib.store.evidently import ColumnTest
from dm_lib.store.records import Batch, Deployment, DriftReport, Repeat
from dm_lib.store.renewals import Renewal

_ENDS = {
    "cleared": "",
    "model replaced": ", since another model is live",
    "superseded": ", since another trouble took its place",
}


def _batch(project: Project, id: int) -> str:
    return f"the batch “{project.monitoring.batch(id).body.name}”"


def _checked(project: Project, entry: Entry[Batch]) -> str:
    batch = _batch(project, entry.id)
    did = {
        "load": f"checked {batch}",
        "outcomes": f"loaded outcomes for {batch}",
        "recheck": f"checked {batch} again",
        "shadow": f"scored {batch} in shadow",
        "discard": f"discarded {batch}",
    }
    return f"{did[entry.body.cause]}, with the verdict “{entry.body.verdict.level}”"


def _renewal(project: Project, entry: Entry[Renewal]) -> str:
    parent, doing = project.modeling.candidate(entry.body.parent).label, entry.body.how.removesuffix("ed")
    return f"gathered {count(entry.body.table.rows, 'row')} for {doing}ing {parent}"


def _reset(project: Project, entry: Entry[Reset]) -> str:
    names = listing(project.monitoring.batch(id).body.name for id in entry.body.batches)
    line = project.catalog.get(Deployment, entry.body.deployment).body.name
    return f"reset the reference of “{line}” to {names or 'the training rows'}: {entry.body.reason}"


def _column_test(project: Project, entry: Entry[ColumnTest]) -> str:
    test = entry.body
    where = f"“{test.column}” in “{test.deployment}”"
    if not test.choice:
        return f"went back to our drift rule for {where}"
    return (
        f"chose that {where} has drifted when {METHODS[test.choice.method].condition(test.choice.threshold)}"
    )


def _end(project: Project, entry: Entry[IncidentEnd]) -> str:
    incident = project.catalog.get(Incident, entry.body.incident).body
    return f"closed the incident on {topic(incident)}{_ENDS[entry.body.how]}"


TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {
    Batch: _checked,
    Taken: lambda p, e: f"{'could not check' if e.body.refusal else 'took in'} the file “{e.body.file}”",
    Repeat: lambda p, e: f"loaded {_batch(p, e.body.batch)} again",
    DriftReport: lambda p, e: f"built the drift report for {_batch(p, e.body.batch)}",
    Renewal: _renewal,
    Reset: _reset,
    ColumnTest: _column_test,
    Channel: lambda p, e: f"added the alert channel “{e.body.name}”",
    ChannelRemoval: lambda p, e: (
        f"removed the alert channel “{p.catalog.get(Channel, e.body.channel).body.name}”"
    ),
    Incident: lambda p, e: f"opened an incident on {topic(e.body)}",
    IncidentEnd: _end,
    Dispatch: lambda p, e: deed(p, e.body),
}
