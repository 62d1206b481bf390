"""The Versions tab: earlier recipes, and recipes as files."""

import streamlit as st
from msgspec.structs import replace

from dm_lib.core.words import count
from dm_lib.prepare.recipe_file import MAX_BYTES, RecipeFile
from dm_lib.project.data import Choice
from dm_lib.project.exchange import recipe_file
from dm_lib.project.project import Project
from dm_lib.project.work import LoadRecipe
from dm_lib.ui import jobs, transfers
from dm_lib.ui.messages import md, refusals
from pages.preparation.recipe import save


def render(project: Project) -> None:
    if project.preparation.versions:
        _history(project)
    st.subheader("Load a recipe file", anchor=False)
    st.caption(
        "It brings its table steps, target and population with it. The current recipe stays as a version."
    )
    upload = st.file_uploader(
        "Recipe", ["yaml", "yml"], max_upload_size=MAX_BYTES // 10**6, label_visibility="collapsed"
    )
    if upload:
        with refusals():
            loaded = RecipeFile.decode(upload.getvalue(), upload.name)
            if st.button(f"Use its {count(len(loaded.steps), 'step')}", type="primary"):
                jobs.start(project, LoadRecipe(loaded))


def _history(project: Project) -> None:
    versions = dict(enumerate(project.preparation.versions, 1))
    labels = {
        n: f"Version {n}: {count(len(entry.body.steps), 'step')}, {entry.at.astimezone():%d %b %Y %H:%M}"
        f", {entry.author}"
        for n, entry in versions.items()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        number = st.selectbox("Version", list(reversed(labels)), format_func=labels.__getitem__)
        recipe, current = versions[number].body, project.preparation.steps
        file, design = recipe_file(project, recipe), project.data.require_design().body
        same_people = file.population == Choice.behind(design).population
        if st.button(
            "Restore", disabled=recipe.steps == current and same_people, help="Its steps and its population."
        ):
            if same_people:
                save(project, recipe.steps)
            else:
                jobs.start(project, LoadRecipe(replace(file, tables={}, target=None)))
        content = file.encode()
        transfers.download(
            "Download as a file", f"{project.name} recipe.yaml", lambda path: path.write_bytes(content)
        )
    lines = [
        f"{n}. {md(step.describe())}{' :gray-badge[Off]' * (not step.enabled)}"
        + " :orange-badge[Not in the current recipe]" * (step not in current)
        for n, step in enumerate(recipe.steps, 1)
    ]
    st.markdown("\n".join(lines))
