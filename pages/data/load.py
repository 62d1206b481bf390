"""The Load tab: a file or a database, previewed before it is imported; and each table's collection report."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported, preview_file
from dm_lib.project.goals.reading import options_for
from dm_lib.project.project import Project
from dm_lib.project.tables import table_name
from dm_lib.project.work import ImportDatabase, ImportFile
from dm_lib.report.collection import collection_section, readings_grid
from dm_lib.ui import jobs, transfers
from dm_lib.ui.databases import query_chooser
from dm_lib.ui.messages import md, refusals
from dm_lib.ui.reading import previewed
from dm_lib.ui.sections import paged_rows, show, show_block

_PREVIEW_ROWS = 1000


def render(project: Project, table: str | None) -> None:
    origin = st.segmented_control("Load from", ["A file", "A database"], default="A file", required=True)
    chosen = False
    with refusals():
        chosen = _from_file(project) if origin == "A file" else _from_database(project)
    if table and not chosen:
        _collected(project, table)


def _from_file(project: Project) -> bool:
    path = transfers.file_chooser(project, "import", "CSV, Excel, Parquet, JSON, SAS, SPSS or Stata")
    if path:
        identity = transfers.identity(path)
        start = _starting_options(project.goals.key, identity, path)
        if decided := _decide(project, identity, table_name(path), partial(preview_file, path), start):
            transfers.clear("import")
            jobs.start(project, ImportFile(str(path), *decided))
    return path is not None


@st.cache_resource(max_entries=8, show_spinner=False)
def _starting_options(goal: str, identity: str, _path: Path) -> ReadOptions:
    return options_for(goal, _path, ReadOptions())


def _from_database(project: Project) -> bool:
    if not (asked := query_chooser(project, "import")):
        return False
    url = project.actor.database(asked.address)

    def read(folder: Path, options: ReadOptions) -> Imported:
        return asked.read(url, folder, options, limit=_PREVIEW_ROWS)

    suggested = table_name(Path(f"{asked.table or 'query'}._"))
    if decided := _decide(project, str(hash(asked)), suggested, read, ReadOptions()):
        name, options = decided
        jobs.start(
            project, ImportDatabase(asked.address, name, asked.table, asked.sql, asked.password, options)
        )
    return True


def _decide(
    project: Project,
    identity: str,
    suggested: str,
    read: Callable[[Path, ReadOptions], Imported],
    start: ReadOptions,
) -> tuple[str, ReadOptions] | None:
    """Show the preview under the Import button. Gives the table's name and the options once that is clicked."""
    bar = st.container(horizontal=True, vertical_alignment="bottom")
    options, readable = previewed(identity, read, start)
    name = bar.text_input("Table name", suggested, key=f"name {identity}", width=360).strip()
    clicked = bar.button("Import", type="primary", disabled=not readable)
    if name.lower() in map(str.lower, project.tables.sources):
        bar.caption(md(f"This becomes the next version of “{name}”. Results from the earlier one are kept."))
    if clicked and not name:
        raise UserError("The table has no name. Give it one.")
    return (name, options) if clicked else None


def _collected(project: Project, table: str) -> None:
    report = project.tables.source(table).body.report
    show(collection_section(report), titled=True)
    show_block(readings_grid(report))
    if misfits := project.tables.misfits(table):
        st.markdown("**The original text of each value that did not fit** (rows count from 0)")
        paged_rows(f"misfits {table}", misfits)
