"""Choosing new rows for a model: a file, one of the project's tables, or a database."""

from datetime import date
from functools import partial
from pathlib import Path

import streamlit as st
from msgspec.structs import replace
from streamlit.delta_generator import DeltaGenerator

from dm_lib.core.words import listing
from dm_lib.ingest.read import preview_file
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
    """The rows once they are chosen, and a place for the buttons that act on them, above any preview.

    Call `transfers.clear(key)` when they have been used.
    """
    schema = project.scoring.schema(candidate)
    root = schema.lineage.root.name
    origins = ["A file", "A table of the project", "A database", *[_LATEST] * regroups(schema.plan)]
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
        path = Path(delivery.path)
        delivery = replace(
            delivery, options=previewed(transfers.identity(path), partial(preview_file, path))[0]
        )
    return delivery, actions


def _cut_off(schema: Schema, key: str) -> date | None:
    if not schema.lineage.dated:
        return None
    help = "Only what happened before this day is used. Empty: the batch’s own dates, or its end."
    return st.date_input(
        "Cut-off date", None, *forms.DATE_RANGE, f"{key} as of", help, format="YYYY-MM-DD", width=200
    )
