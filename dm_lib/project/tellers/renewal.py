"""The history's sentences for renewing a model and resetting its reference."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.core.words import count, listing
from dm_lib.project.project import Project
from dm_lib.store.batches import Reset
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Deployment, Result, Run
from dm_lib.store.renewals import Renewal


def _renewal(project: Project, entry: Entry[Renewal]) -> str:
    parent, doing = project.modeling.candidate(entry.body.parent).label, entry.body.how.removesuffix("ed")
    return f"gathered {count(entry.body.table.rows, 'row')} for {doing}ing {parent}"


def _result(project: Project, entry: Entry[Result]) -> str:
    number = sum(run.id <= entry.body.run for run in project.catalog.all(Run))
    return f"{entry.body.renewed or 'trained'} {entry.body.learner.label} (run {number})"


def _reset(project: Project, entry: Entry[Reset]) -> str:
    names = listing(project.monitoring.batch(id).body.name for id in entry.body.batches)
    line = project.catalog.get(Deployment, entry.body.deployment).body.name
    return f"reset the reference of “{line}” to {names or 'the training rows'}: {entry.body.reason}"


TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {
    Renewal: _renewal,
    Result: _result,
    Reset: _reset,
}
