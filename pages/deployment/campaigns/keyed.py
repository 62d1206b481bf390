"""Choosing rows that are matched by key: a suppression list, or outcomes."""

import tempfile
from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.core.table import Column, Relation
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import preview_file
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.ui import transfers
from dm_lib.ui.messages import refusals
from dm_lib.ui.reading import previewed

_FILE, _TABLE = "A file", "A table of the project"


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


@st.cache_resource(max_entries=8, show_spinner=False)
def _columns(identity: str, _path: Path, _options: ReadOptions) -> tuple[Column, ...]:
    with tempfile.TemporaryDirectory() as folder:
        return preview_file(_path, Path(folder), _options).table.columns
