"""Data preparation: the recipe, the tables that it starts from, and its ways out."""

from dm_lib.project.project import Project
from dm_lib.project.work import ChooseTarget, LoadRecipe
from dm_lib.ui import jobs, navigation
from pages.preparation import export, recipe, sample_size, tables, versions


def render(project: Project) -> None:
    if jobs.watch(project, ChooseTarget, LoadRecipe):
        return
    if not project.tables.sources:
        navigation.first("There is nothing to prepare yet. Load a file first.", "data")
        return
    tabs = {
        "Recipe": recipe.render,
        "Preview": recipe.render_preview,
        "Build a table": tables.render,
        "Versions": versions.render,
        "Export": export.render,
        "Sample size": sample_size.render,
    }
    if design := project.data.design:
        recipe.headline(project, design.body)
    else:
        navigation.first(
            "A recipe needs a target. Choose one, or first build a table that has one, below.", "data"
        )
        tabs = {name: tabs[name] for name in ("Build a table", "Versions", "Sample size")}
    key = f"preparation tab {design.id if design else ''}"
    navigation.tabs(tabs, key, project)
    if project.preparation.recipe and not project.preparation.stale:
        navigation.onward("modeling")
