"""Writing any of the project's tables to a database."""

import streamlit as st

from dm_lib.core.words import count
from dm_lib.ingest.writeback import Destination, Existing
from dm_lib.project.campaign_work import WriteTable
from dm_lib.project.project import Project
from dm_lib.store.campaigns import Written
from dm_lib.store.records import Source
from dm_lib.ui import jobs
from dm_lib.ui.messages import md

_EXISTING: dict[Existing, str] = {
    "refuse": "Write nothing",
    "append": "Append to it",
    "replace": "Replace it",
}


def form(project: Project, first: str) -> None:
    """`first` is the table that is offered at the start."""
    reach, names = project.actor.reach, list(project.tables.sources)
    if reach and not reach.databases:
        st.info("No database is set up on this server. Whoever runs it can add one to its settings.")
        return
    running = jobs.watch(project, WriteTable)
    with st.form(f"write {first}", border=False):
        left, right = st.columns(2)
        table = left.selectbox("The project’s table", names, names.index(first))
        target = right.text_input("Name in the database", placeholder="The same", help="name, or schema.name")
        if reach:
            address = left.selectbox("Database", list(reach.databases))
        else:
            address = left.text_input(
                "Address", placeholder="postgresql://user@host/database or sqlite:///file.db"
            )
        password = right.text_input("Password", type="password", help="It is used, and never stored.")
        existing = st.radio(
            "If it has that table", list(_EXISTING), 0, _EXISTING.__getitem__, horizontal=True
        )
        if st.form_submit_button("Write the table", disabled=running):
            to = Destination(address.strip(), target.strip() or table, existing, password or None)
            jobs.start(project, WriteTable(table, to))
    if last := project.catalog.latest(Written):
        source, at = project.catalog.get(Source, last.body.source).body, last.at.astimezone()
        written = f"{count(source.table.rows, 'row')} of “{source.name}” to “{last.body.target}”"
        st.caption(md(f"Last written: {written}, on {at.day} {at:%B %Y at %H:%M}."))
