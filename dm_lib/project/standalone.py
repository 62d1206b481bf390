"""Running a recipe file on a data file, with no project."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.output import check_destination, write_rows
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import open_file
from dm_lib.model.targets import task_of
from dm_lib.model.task import Task
from dm_lib.prepare.dataset import assemble
from dm_lib.prepare.export import is_sampled, laid_out, training_rows
from dm_lib.prepare.population import eligible, population_of
from dm_lib.prepare.recipe import fit_recipe, refuse_mistyped
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.prepare.table_step import Setting


def prepare_file(
    recipe: RecipeFile,
    path: Path,
    out: Path,
    options: ReadOptions,
    sources: Mapping[str, str],
    progress: Progress = silent,
) -> tuple[int, int]:
    """Fit the recipe on the file's rows and write them as it leaves them. Gives the rows and columns written."""
    check_destination(out, path)
    with TemporaryDirectory() as folder, connect() as db:
        given = open_file(path, Path(mkdtemp(dir=folder)), options, part(progress, 0, 0.4))

        @cache
        def table(name: str) -> Relation:
            if name in recipe.tables:
                return assemble(recipe.tables[name], Setting(db, table)).rows
            if name == recipe.root:
                return given
            if name not in sources:
                raise UserError(
                    f"The recipe reads the table “{name}”. Give its file with --source {name}=FILE."
                )
            return open_file(Path(sources[name]), Path(mkdtemp(dir=folder)))

        rows = table(next(reversed(recipe.tables))) if recipe.tables else given
        beside = [rows.column(name) for name in (recipe.key, recipe.target) if name]
        task = task_of(db, rows, recipe.target, recipe.positive, recipe.task) if recipe.target else None
        rows = _as_training(db, recipe, rows, task)
        progress(0.4, "Fitting the recipe")
        predictors = Relation(rows.sql, tuple(column for column in rows.columns if column not in beside))
        prepared = fit_recipe(db, recipe.steps, predictors, bool(task), task.classes if task else ())
        refuse_mistyped(recipe.steps, (step.unknown for step in prepared.steps), rows)
        progress(0.7, "Writing the rows")
        result = training_rows(prepared, rows, beside, sampled=True)
        written = write_rows(
            laid_out(result, recipe.layout, is_sampled(prepared) or bool(recipe.tables)), out, db
        )
    return written, len(result.columns)


def _as_training(db: Db, recipe: RecipeFile, rows: Relation, task: Task | None) -> Relation:
    """The eligible rows that have an outcome, with the working columns that steps expect."""
    target, outcome = (task.target, task.outcome(rows)) if task else (None, "0::DOUBLE")
    identity = ROW
    if recipe.key:
        identity = f"coalesce({sql.name(rows.column(recipe.key).name)}::VARCHAR, {ROW}::VARCHAR)"
    working = f"{outcome} AS {OUTCOME}, (hash({identity}) >> 32)::BIGINT AS {DRAW}"
    wanted = (
        f"{eligible(population_of(recipe.population or '', rows, target), rows)} AND {OUTCOME} IS NOT NULL"
    )
    everyone = Relation(f"(SELECT *, {working} FROM {rows.sql})", rows.columns)
    # Every step's query would repeat the test, so it is left out where it would stop no row.
    return (
        everyone.where(wanted)
        if db.rows(f"SELECT 1 FROM {everyone.sql} WHERE NOT ({wanted}) LIMIT 1")
        else everyone
    )
