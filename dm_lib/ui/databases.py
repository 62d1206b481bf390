"""Choosing a database, and a table or a query in it."""

import streamlit as st

from dm_lib.ingest.database import list_tables
from dm_lib.project.intake import Query
from dm_lib.project.project import Project


def query_chooser(project: Project, key: str) -> Query | None:
    """None until a connection works and a table or a query is given."""
    reach, listed = project.actor.reach, f"{key} tables"
    if reach and not reach.databases:
        st.info("No database is set up on this server. Whoever runs it can add one to its settings.")
        return None
    with st.form(f"{key} connection", border=False):
        left, right = st.columns([3, 1])
        example = "postgresql://user@host/database or sqlite:///path/to/file.db"
        if reach:
            address = left.selectbox("Database", list(reach.databases))
        else:
            address = left.text_input("Address", placeholder=example).strip()
        password = right.text_input("Password", type="password", help="It is used, and never stored.") or None
        if st.form_submit_button("Connect"):
            st.session_state.pop(listed, None)
            st.session_state[listed] = list_tables(project.actor.database(address), password)
    if not address or (tables := st.session_state.get(listed)) is None:
        return None
    table = st.selectbox(
        "Read", [*tables, None], format_func=lambda name: name or "A query of my own", width=360
    )
    query = None if table else st.text_area("Query", placeholder="SELECT …").strip()
    return Query(address, table, query, password) if table or query else None
