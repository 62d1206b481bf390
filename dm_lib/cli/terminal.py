"""What the commands share: their common options, and where results and messages go."""

import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import click

from dm_lib.core.errors import UserError
from dm_lib.core.table import SQL_TYPES
from dm_lib.project.goals.registry import KEYS, PREDICT

NEEDS_ACTION = 3

_PREDICTING = ("campaign", "evaluate", "export", "recipe", "registry", "serve", "spark")


def _project(context: click.Context, option: click.Parameter, name: str) -> str:
    """Refuse a command that needs a target, in a project that has only ever pursued other goals."""
    command = context.find_root().invoked_subcommand
    if command in _PREDICTING and not context.resilient_parsing:
        from dm_lib.project.project import Project, is_project, locate

        project = Project(locate(name)) if is_project(locate(name)) else None
        if project and project.goals.key != PREDICT and not project.data.design:
            raise UserError(
                f"“dm {command}” is for predictive models, and this project’s goal is “{project.goals.key}”. "
                "Use “dm score” to apply its model, or “dm train” to predict."
            )
    return name


project_option = click.option(
    "--project",
    required=True,
    metavar="P",
    callback=_project,
    help="A project’s path, or its name under DM_HOME.",
)
goal_option = click.option("--goal", type=click.Choice([PREDICT, *KEYS]), help="Default: the project’s goal.")
deployment_option = click.option("--deployment", metavar="NAME", help="Default: the first that was made.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
source_option = click.option(
    "--source",
    "fresh",
    multiple=True,
    metavar="NAME=FILE",
    callback=lambda _, __, values: pairs(values),
    help="A file for another table that the table steps read.",
)
file_argument = click.argument("file", type=click.Path(path_type=Path))


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Options that override the guesses about FILE, named after the fields of `ReadOptions`."""
    options = [
        click.option("--sheet", help="The sheet of a workbook, or the file in an archive."),
        click.option("--quote", help="The quotation mark; empty if nothing is quoted."),
        click.option("--encoding", help="Such as utf-8 or cp1252."),
        click.option("--separator", callback=_tab, help="The character between fields, or “tab”."),
        click.option(
            "--header-line", type=click.IntRange(0), help="The line that names the columns; 0 if none."
        ),
        click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
        click.option(
            "--keep-trailing", is_flag=True, help="Keep closing rows that look like totals or notes."
        ),
        click.option(
            "--skip-malformed", is_flag=True, help="Set aside rows with the wrong number of fields."
        ),
        click.option("--baskets", is_flag=True, help="Read one basket a line, as columns basket and item."),
        click.option(
            "--type", "types", multiple=True, metavar="COLUMN=TYPE", callback=_types, help="Set a type."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def pairs(values: tuple[str, ...]) -> dict[str, str]:
    """`NAME=VALUE` arguments as a dictionary."""
    if bad := [value for value in values if "=" not in value]:
        raise click.BadParameter(f"“{bad[0]}” has no “=”.")
    return dict(value.split("=", 1) for value in values)


def say(message: str) -> None:
    """A message for the person at the terminal, kept out of the result."""
    _overwrite("")
    click.echo(message, err=True)


def emit(as_json: bool, document: Mapping[str, object], text: str) -> None:
    _overwrite("")
    click.echo(json.dumps(document, indent=2, allow_nan=False, default=str) if as_json else text)


def show_progress(share: float, doing: str) -> None:
    _overwrite(f"{share:4.0%} {doing}")


def _overwrite(text: str) -> None:
    """One line that rewrites itself on a terminal. A log gets none of it."""
    if sys.stderr.isatty():
        click.echo(f"{text:<70.70}\r", err=True, nl=False)


def _html(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"“{path}” would be overwritten with a web page. End the name in .html.")
    return path


def day_option(*names: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    kind = click.DateTime(["%Y-%m-%d"])
    return click.option(
        *names, type=kind, metavar="DATE", callback=lambda _, __, at: at and at.date(), help=help
    )


def html_option(help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--html", type=click.Path(path_type=Path), metavar="OUT", callback=_html, help=help)


def _tab(context: click.Context, option: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


def _types(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    kinds = click.Choice(list(SQL_TYPES))
    return {column: kinds.convert(kind, option, context) for column, kind in pairs(values).items()}
