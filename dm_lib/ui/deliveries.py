"""Choosing new rows for a model: a file, one of the project's tables, or a database."""

from datetime import date
from pathlib import Path

import streamlit as st
from msgspec.structs import replace
from streamlit.delta_generator import DeltaGenerator

from dm_lib.core.words import listing
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported, preview_file
from dm_lib.prepare.replay import regroups
from dm_lib.project.intake import Delivery, Schema
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.ui import forms, transfers
from dm_lib.ui.databases import query_chooser
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.reading import previewed

_LATEST = "The project’s latest tables"


def chooser(project: Project, candidate: Candidate, key: str) -> tuple[Delivery | None, DeltaGenerator]:
    """`rows_chooser` for a predictive model."""
    return rows_chooser(project, project.scoring.schema(candidate), key)


def rows_chooser(
    project: Project, schema: Schema, key: str, latest: bool = False
) -> tuple[Delivery | None, DeltaGenerator]:
    """The rows once they are chosen, and a place for the buttons that act on them, above any preview.

    With `latest`, the project's own tables are offered even if no table step regroups them. Call
    `transfers.clear(key)` when the rows have been used.
    """
    root = schema.lineage.root.name
    origins = [
        "A file",
        "A table of the project",
        "A database",
        *[_LATEST] * (latest or regroups(schema.plan)),
    ]
    origin = st.segmented_control("Rows from", origins, default="A file", required=True, key=f"{key} origin")
    as_of = _cut_off(schema, key)
    if others := [name for name in schema.sources if name != root]:
        st.caption(
            md(
                f"The table steps read the latest version of {listing(others)}; import fresh ones on the Data page."
            )
        )
    needs = f"the model’s columns, or those of “{root}”" if schema.plan else "the model’s columns"
    top, actions, delivery = st.container(), st.container(), None
    with top, refusals():
        if origin == _LATEST:
            delivery = Delivery(None, as_of=as_of)
        elif origin == "A database":
            query = query_chooser(project, key)
            delivery = Delivery(None, as_of=as_of, query=query) if query else None
        elif origin != "A file":
            table = st.selectbox(
                f"A table with {md(needs)}", list(project.tables.sources), None, key=f"{key} table"
            )
            delivery = Delivery(None, as_of=as_of, table=table) if table else None
        elif path := transfers.file_chooser(project, key, md(f"A file with {needs}")):
            delivery = Delivery(str(path), as_of=as_of)
    if delivery and delivery.path:
        delivery = replace(delivery, options=_previewed(Path(delivery.path), schema))
    return delivery, actions


def _previewed(path: Path, schema: Schema) -> ReadOptions:
    """If training had one basket a line, so should this file, and its preview must know."""
    report = schema.imported[schema.lineage.root.name].report
    expected = report.columns if report.options.baskets else ()

    def read(folder: Path, options: ReadOptions) -> Imported:
        return preview_file(path, folder, replace(options, expected=expected))

    return previewed(f"{transfers.identity(path)} {bool(expected)}", read)[0]


def _cut_off(schema: Schema, key: str) -> date | None:
    if not schema.lineage.dated:
        return None
    help = "Only what happened before this day is used. Empty: the batch’s own dates, or its end."
    return st.date_input(
        "Cut-off date", None, *forms.DATE_RANGE, f"{key} as of", help, format="YYYY-MM-DD", width=200
    )
