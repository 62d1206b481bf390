"""The history's sentences about Evidently's tests."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.monitor.evidence.methods import METHODS
from dm_lib.project.project import Project
from dm_lib.store.catalog import Entry
from dm_lib.store.evidently import ColumnTest


def _column_test(project: Project, entry: Entry[ColumnTest]) -> str:
    test = entry.body
    where = f"“{test.column}” in “{test.deployment}”"
    if not test.choice:
        return f"went back to our drift rule for {where}"
    return (
        f"chose that {where} has drifted when {METHODS[test.choice.method].condition(test.choice.threshold)}"
    )


TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {ColumnTest: _column_test}
