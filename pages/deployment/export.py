"""The Export tab: a model as SQL, PMML or a portable file."""

from pathlib import Path

import streamlit as st
from msgspec.structs import replace

from dm_lib.export.portable import SUFFIX
from dm_lib.export.sql.dialects import DIALECTS, Dialect
from dm_lib.export.sql.limits import is_compact, obstacle
from dm_lib.project.export_work import ExportModel
from dm_lib.project.exporting import Format, Request, usual_keep
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.exports import export_section
from dm_lib.ui import jobs, navigation, transfers
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show

_FORMATS: dict[Format, tuple[str, str, str]] = {
    "sql": ("SQL", ".sql", "One query that prepares and scores a table where it is, in your database."),
    "pmml": ("PMML", ".pmml", "The preparation and the model in the standard that scoring engines read."),
    "model": (
        "Model file",
        SUFFIX,
        "A file that the Python library loads and scores, without the project.",
    ),
}
_PREVIEW_BYTES = 20_000


def render(project: Project) -> None:
    if not project.modeling.selected:
        navigation.first("There is no model to export yet. Train one first.", "modeling")
        return
    if not project.actor.may_edit:
        st.info("An analyst can export the model as SQL, PMML or a portable file.")
        return
    with st.container(horizontal=True, gap="large"):
        candidate = _pick_model(project)
        format = st.segmented_control(
            "Format", list(_FORMATS), default="sql", required=True, format_func=lambda f: _FORMATS[f][0]
        )
    st.caption(_FORMATS[format][2])
    request = _query_request(project, candidate) if format == "sql" else Request(candidate.name, format)
    _buttons(project, candidate, request)
    work: ExportModel | None = st.session_state.get(_memory(project))
    if not jobs.watch(project, ExportModel) and work and replace(work.request, compact=False) == request:
        _result(work)


def _pick_model(project: Project) -> Candidate:
    labels = {each.name: each.label for each in reversed(project.modeling.candidates)}
    usual = project.deployments.scorer
    labels[usual.name] = f"{usual.label}, {'live' if project.deployments.live else 'selected'}"
    names, key = list(labels), f"export model {project.folder} {usual.name}"
    return project.modeling.candidate(
        st.selectbox("Model", names, names.index(usual.name), labels.__getitem__, key, width=400)
    )


def _query_request(project: Project, candidate: Candidate) -> Request:
    design = candidate.design
    with st.container(horizontal=True):
        dialect = st.selectbox(
            "Database", list(DIALECTS), format_func=lambda d: _named(DIALECTS[d]), width=220
        )
        help = "Spell it as the database does, with any schema before a dot."
        table = st.text_input("Table to score", placeholder=design.name, help=help, width=260)
        columns = [column.name for column in design.table.columns]
        keep = st.multiselect(
            "Columns to return beside the score",
            columns,
            usual_keep(project, candidate),
            accept_new_options=True,
        )
    return Request(candidate.name, "sql", dialect, table.strip() or None, tuple(keep))


def _named(dialect: Dialect) -> str:
    return dialect.label + " (not run)" * (not dialect.tested)


def _buttons(project: Project, candidate: Candidate, request: Request) -> None:
    why, large = None, False
    if request.format == "sql":
        predictor = project.modeling.model(candidate).predictor
        why, large = (
            obstacle(predictor, candidate.label, DIALECTS[request.dialect]),
            not is_compact(predictor),
        )
    if why:
        st.warning(md(f"{why} A compact model can stand in for it, and you will see what that costs."))
    help = "Trains a small model on the same rows, and shows what it gives up. The selection does not change."
    with st.container(horizontal=True):
        full = not why and st.button("Export", type="primary")
        compact = large and st.button(
            "Export a compact model", type="primary" if why else "secondary", help=help
        )
    if full or compact:
        out = project.files.new_scratch() / f"model{_FORMATS[request.format][1]}"
        work = st.session_state[_memory(project)] = ExportModel(replace(request, compact=compact), str(out))
        jobs.start(project, work)


def _result(work: ExportModel) -> None:
    if not (made := work.result):
        return
    path = Path(work.out)
    show(export_section(made))
    name = made.model + f"-{work.request.dialect}" * (work.request.format == "sql") + path.suffix
    transfers.offer(md(f"Download {name}"), name, path)
    if work.request.format == "sql":
        with path.open("rb") as file:
            start = file.read(_PREVIEW_BYTES).decode(errors="ignore")
        whole = made.size <= _PREVIEW_BYTES
        with st.expander("The query" if whole else "The start of the query"):
            st.code(start if whole else f"{start.rpartition(chr(10))[0]}\n…", "sql", height=420)


def _memory(project: Project) -> str:
    return f"last export {project.folder}"
