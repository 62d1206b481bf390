"""`dm recipe` and `dm prepare`."""

from pathlib import Path
from typing import Any

import click

from dm_lib.cli.terminal import (
    emit,
    file_argument,
    json_option,
    project_option,
    reading_options,
    show_progress,
    source_option,
)
from dm_lib.core.errors import UserError
from dm_lib.core.words import count


@click.command()
@project_option
@click.option("--version", type=click.IntRange(1), metavar="N", help="Default: the latest.")
@json_option
def recipe(project: str, version: int | None, as_json: bool) -> None:
    """Print the project’s recipe as a file that `prepare` and `train` can follow."""
    from msgspec import to_builtins

    from dm_lib.project.exchange import recipe_file
    from dm_lib.project.project import Project

    opened = Project.open(project)
    versions = opened.preparation.versions
    if not versions:
        raise UserError(
            "The project has no recipe yet. Accept one on the Preparation page, or run “dm train”."
        )
    if version and version > len(versions):
        raise UserError(f"The recipe has no version {version}. Give 1 to {len(versions)}.")
    file = recipe_file(opened, versions[(version or 0) - 1].body)
    emit(as_json, to_builtins(file), file.encode().decode().rstrip())


@click.command()
@file_argument
@click.option(
    "--recipe", "recipe_path", required=True, type=click.Path(path_type=Path), help="The recipe file."
)
@click.option("--out", required=True, type=click.Path(path_type=Path), help="Its suffix sets the format.")
@source_option
@reading_options
@json_option
def prepare(
    file: Path, recipe_path: Path, out: Path, fresh: dict[str, str], as_json: bool, **reading: Any
) -> None:
    """Fit a recipe on FILE, and write the rows as it leaves them. It needs no project."""
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.prepare.recipe_file import RecipeFile
    from dm_lib.project.standalone import prepare_file

    steps = RecipeFile.read(recipe_path)
    rows, columns = prepare_file(steps, file, out, ReadOptions(**reading), fresh, show_progress)
    document = {"rows": rows, "columns": columns, "out": out}
    emit(as_json, document, f"Wrote {count(rows, 'row')} and {count(columns, 'column')} to {out}.")
