"""Choosing rows that are matched by key: a suppression list, or outcomes."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.campaign.outcomes import Absent, Reading
from dm_lib.core.table import Column, Relation
from dm_lib.evaluate.economics import Economics
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import preview_file
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.ui import forms, transfers
from dm_lib.ui.messages import refusals
from dm_lib.ui.reading import previewed

_FILE, _TABLE = "A file", "A table of the project"
_ABSENT: dict[Absent, str] = {
    "no": "No. These rows would show anybody’s outcome, contacted or not.",
    "no if contacted": "No, if they were contacted, or for credit risk approved. Nothing is known of the others.",
    "unknown": "Unknown. They are left out of the results.",
}


def keyed_rows(project: Project, key: str, label: str) -> tuple[Delivery, Relation] | None:
    """The rows once they are chosen and can be read, and their columns."""
    origin = st.segmented_control("From", [_FILE, _TABLE], default=_FILE, required=True, key=f"{key} origin")
    if origin == _TABLE:
        table = st.selectbox("Table", list(project.tables.sources), None, key=f"{key} table", width=360)
        return (Delivery(None, table=table), project.tables.table(table)) if table else None
    with refusals():
        if path := transfers.file_chooser(project, key, label):
            identity = transfers.identity(path)
            with st.expander("How the file is read", type="compact"):
                options, _ = previewed(identity, partial(preview_file, path))
            return Delivery(str(path), options), Relation(
                "", _columns(f"{identity} {options}", path, options)
            )
    return None


def reading_form(
    key: str,
    columns: Relation,
    usual_key: str | None,
    target: str,
    economics: Economics | None,
    before: Absent | None,
) -> Callable[[], Reading] | None:
    """How to take rows of outcomes. Gives what builds the answer, once the question about the absent has one."""
    dates = [column.name for column in columns.columns if column.temporal]
    start = Reading(
        "unknown",
        key=_named(columns, usual_key),
        outcome=_named(columns, target),
        amount=_named(columns, economics.realised_column if economics else None),
        day=dates[0] if len(dates) == 1 else None,
    )
    values = forms.fields(f"{key} {columns.names}", start, forms.Choices(columns.columns), across=5)
    question, chosen = (
        "What is the outcome of somebody who is absent?",
        list(_ABSENT).index(before) if before else None,
    )
    absent = st.radio(question, list(_ABSENT), chosen, _ABSENT.__getitem__)
    return partial(forms.build, start, values | {"absent": absent}) if absent else None


def _named(rows: Relation, name: str | None) -> str | None:
    return column.name if name and (column := rows.find(name)) else None


@st.cache_resource(max_entries=8, show_spinner=False)
def _columns(identity: str, _path: Path, _options: ReadOptions) -> tuple[Column, ...]:
    with tempfile.TemporaryDirectory() as folder:
        return preview_file(_path, Path(folder), _options).table.columns
