"""Preparation's ways in and out of a project: recipe files, and the prepared table."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import OUTCOME, Column, Relation, unique_names
from dm_lib.learn.split import HELD_OUT, TRAINING, row_weight
from dm_lib.model.targets import aim_of
from dm_lib.prepare.export import Layout, laid_out, new_rows, training_rows
from dm_lib.prepare.population import eligible
from dm_lib.prepare.recipe import fit_recipe
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.store.records import Design, Recipe, Source


def recipe_file(project: Project, recipe: Recipe) -> RecipeFile:
    """A version of the recipe, with the table steps and the population that it was saved for."""
    design = project.catalog.get(Design, recipe.design).body
    family = project.building.lineage(project.catalog.get(Source, design.source).body).family()
    return RecipeFile(
        format=1,
        tables={each.name: each.dataset for each in reversed(list(family)) if each.dataset},
        target=design.task.target,
        task=aim_of(design.task),
        positive=design.task.positive,
        key=design.key,
        population=Choice.behind(design).population,
        steps=recipe.steps,
        layout=recipe.layout,
    )


def build_tables(
    project: Project, recipe: RecipeFile, sources: Mapping[str, str], progress: Progress = silent
) -> str | None:
    """Import the named files, build the recipe's tables, and give the name of the one that its steps are for."""
    for name, path in sources.items():
        project.tables.import_file(Path(path), name)
    built = [project.building.build(name, dataset, progress) for name, dataset in recipe.tables.items()]
    return built[-1].body.name if built else None


def load_recipe(project: Project, recipe: RecipeFile, progress: Progress = silent) -> None:
    """Take over all that the file says. Where it is silent, the project's own choices stand."""
    design, table = project.data.design, build_tables(project, recipe, {}, part(progress, 0, 0.5))
    table = table or (design.body.name if design else next(reversed(project.tables.sources), None))
    target = recipe.target or (design.body.task.target if design else None)
    if not (table and target):
        raise UserError("The recipe needs a table and a target. Choose them on the Data page first.")
    project.tables.describe(table)
    own = project.data.design_of(table)
    choice = (
        Choice.behind(own) if own else Choice(table, target, settings=project.data.likely_settings(table))
    )
    if recipe.target:
        choice = replace(choice, target=target, aim=recipe.task, positive=recipe.positive, key=recipe.key)
    if recipe.population is not None:
        choice = replace(choice, population=recipe.population)
    project.data.choose_target(choice, part(progress, 0.5, 1))
    project.preparation.adopt(file=recipe)


def beside(project: Project, design: Design) -> list[Column]:
    """The columns that are exported with the prepared ones: those with a role, and the row's partition."""
    rows, predictors = project.data.rows(design), set(project.preparation.predictors(design).columns)
    (partition,) = unique_names(["partition"], rows.names)
    return [*(column for column in rows.columns if column not in predictors), Column(partition, "text")]


def export(project: Project, out: Path, layout: Layout, training_only: bool) -> None:
    """Write the table as the recipe leaves it, fitted on the training rows.

    Either every eligible row, or the training rows that the row steps keep.
    """
    design = project.data.require_design().body
    rows, extra = project.data.rows(design), beside(project, design)
    partition = f"""CASE WHEN {TRAINING} THEN 'training' WHEN {HELD_OUT} THEN 'holdout'
        WHEN {OUTCOME} IS NULL THEN 'no outcome' WHEN {row_weight(rows, design.settings)} = 0 THEN 'zero weight'
        ELSE 'outcome window' END"""
    marked = f"(SELECT *, {partition} AS {sql.name(extra[-1].name)} FROM {rows.sql})"
    rows = Relation(marked, (*rows.columns, extra[-1])).where(eligible(design.population, rows))
    with connect() as db:
        db.run(f"CREATE TEMP TABLE everyone AS FROM {rows.sql}")
        rows = Relation("everyone", rows.columns)
        training = rows.where(TRAINING)
        predictors = Relation(training.sql, project.preparation.predictors(design).columns)
        prepared = fit_recipe(db, project.preparation.steps, predictors, classes=design.task.classes)
        result = training_rows(prepared, training, extra, sampled=training_only)
        if not training_only:
            others = new_rows(prepared, rows.where(f"NOT coalesce({TRAINING}, false)"), extra)
            result = Relation(f"(FROM {result.sql} UNION ALL FROM {others.sql})", result.columns)
        write_rows(laid_out(result, layout, shuffled=True), out, db)
