"""The SQL tab: a read-only query over the project's tables."""

from functools import partial

import streamlit as st

from dm_lib.core import sql
from dm_lib.core.output import write_rows
from dm_lib.core.sandbox import saved_result
from dm_lib.core.words import count, listing
from dm_lib.project.project import Project
from dm_lib.project.work import RunQuery
from dm_lib.ui import jobs, transfers
from dm_lib.ui.messages import md
from dm_lib.ui.sections import paged_rows


def render(project: Project, table: str) -> None:
    with st.form("query", border=False):
        example = f"SELECT *\nFROM {table if table.isidentifier() else sql.name(table)}\nLIMIT 100"
        query = st.text_area("Query", st.session_state.get("query text", example), height=140)
        st.caption(md(f"One SELECT, in DuckDB’s dialect, over {listing(project.tables.sources, most=20)}."))
        if st.form_submit_button("Run", type="primary"):
            path = st.session_state["query result"] = project.files.new_scratch() / "result.parquet"
            st.session_state["query text"] = query
            jobs.start(project, RunQuery(query, str(path)))
    if jobs.watch(project, RunQuery) or not (out := st.session_state.get("query result")) or not out.exists():
        return
    result = saved_result(out)
    st.caption(count(result.rows, "row"))
    paged_rows(f"result {out}", result)
    transfers.download("Download as CSV", "result.csv", partial(write_rows, result))
