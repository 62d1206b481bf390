"""The Export tab: the prepared table, for another tool."""

from contextlib import suppress

import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.prepare.export import Layout
from dm_lib.project.exchange import beside
from dm_lib.project.project import Project
from dm_lib.project.work import ExportTable
from dm_lib.ui import forms, jobs, transfers


def render(project: Project) -> None:
    design, steps = project.data.require_design().body, project.preparation.steps
    columns, recipe = beside(project, design), project.preparation.recipe
    file = (
        f"export of {hash((design.split_file, steps))}"  # so that a file of an earlier recipe is not offered
    )
    with suppress(UserError):  # the headline has shown it
        columns += project.preparation.preview(steps).steps[len(steps)].before
    st.markdown(
        "The table as the recipe leaves it, fitted on the training rows, with a column that marks the holdout."
    )
    with st.form("export", border=False):
        layout = forms.fields("layout", recipe.body.layout if recipe else Layout(), forms.Choices(columns))
        with st.container(horizontal=True, gap="large"):
            rows = st.segmented_control(
                "Rows",
                ["All", "Training only"],
                default="All",
                required=True,
                help="Row steps apply to the latter.",
            )
            suffix = transfers.format_chooser()
        if st.form_submit_button("Prepare the file", type="primary"):
            path = st.session_state[file] = project.files.new_scratch() / f"prepared{suffix}"
            if recipe and recipe.body.steps == steps and not project.preparation.stale:
                project.preparation.save(steps, recipe.body.edited, Layout(**layout))
            jobs.start(project, ExportTable(str(path), Layout(**layout), rows != "All"))
    made = st.session_state.get(file)
    if not jobs.watch(project, ExportTable) and made and made.exists():
        transfers.offer(f"Download {made.name}", made.name, made)
