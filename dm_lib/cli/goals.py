"""`dm mine`, whose options come from each goal's settings, and what other commands do for such a goal."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from dm_lib.cli.terminal import (
    emit,
    json_option,
    project_option,
    reading_options,
    say,
    show_progress,
    source_option,
)
from dm_lib.core.errors import UserError
from dm_lib.core.words import count
from dm_lib.project.goals.registry import KEYS, goal_of

if TYPE_CHECKING:
    from dm_lib.core.params import Field, Settings
    from dm_lib.project.goals.goal import AnyGoal
    from dm_lib.project.goals.models import Fitted
    from dm_lib.project.goals.pursuit import Pursuit
    from dm_lib.project.intake import Delivery
    from dm_lib.project.project import Project


class _Goals(click.Group):
    """A goal is loaded only when it is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(KEYS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(goal_of(cmd_name)) if cmd_name in KEYS else None


@click.group(cls=_Goals)
def mine() -> None:
    """Find segments, rules, anomalies or dependencies, or make a forecast."""


@click.command()
@click.argument("model")
@click.argument("names", nargs=-1, required=True)
@project_option
@json_option
def rename(model: str, names: tuple[str, ...], project: str, as_json: bool) -> None:
    """Give NAMES, in order, to the segments of MODEL."""
    from dm_lib.project.project import Project

    if not (pursuit := Project.open(project).goals.meant(model=model)):
        raise UserError(f"“{model}” has nothing to rename. Name a model such as “segments-model-1”.")
    pursuit.models.rename(found := pursuit.models.named(model), names)
    emit(as_json, {"model": model, "names": pursuit.models.mined(found).names}, "Renamed.")


def served(project: Project, goal: str | None, model: str | None = None) -> Pursuit | None:
    """The goal that `dm score` or `dm monitor` is for, with a word if that is not the project's current one."""
    named = bool(project.deployments.wanted)
    pursuit, current = project.goals.serving(goal, model, predicting=named), project.goals.current
    if current and not (goal or model or named) and (not pursuit or pursuit.goal.key != current.goal.key):
        say(
            f"This uses the model that is live. For the project’s current goal, give --goal {current.goal.key}."
        )
    return pursuit


def refuse_options(options: Mapping[str, object], pursuit: Pursuit) -> None:
    """Refuse any of these that was given, since it has a meaning only in prediction."""
    for flag in filter(options.get, options):
        raise UserError(
            f"{flag} is for predictive models, and the goal is “{pursuit.goal.key}”. Leave it out."
        )


def score(pursuit: Pursuit, name: str | None, delivery: Delivery, out: Path, as_json: bool) -> None:
    """`dm score`, with the named model, or the live one, or else the selected one."""
    model = (None if name else pursuit.release.live) or pursuit.models.require(name)
    written = pursuit.scoring.score_file(model, delivery, out, show_progress)
    for remark in written.remarks:
        say(remark)
    document = {"goal": pursuit.goal.key, "model": model.name, "out": out} | vars(written)
    emit(as_json, document, f"Wrote {count(written.rows, 'row')} with {model.name} into {out}.")


def deploy(pursuit: Pursuit, name: str | None, as_json: bool) -> None:
    pursuit.release.deploy(model := pursuit.models.require(name))
    approval = pursuit.release.approval(model).standing
    document = {"goal": pursuit.goal.key, "model": model.name, "approved_by": approval and approval.author}
    emit(as_json, document, f"Deployed {model.name}.")


def review(project: Project, pursuit: Pursuit, model: Fitted, as_json: bool, text: str | None = None) -> None:
    """What `dm review` prints: the text, or else the model's whole case."""
    approval = pursuit.release.approval(model)
    document = {
        "model": model.name,
        "state": approval.state,
        "reason": approval.sentence,
        "required": project.signoffs.required,
    }
    emit(as_json, document, text or case(project, pursuit, model))


def case(project: Project, pursuit: Pursuit, model: Fitted) -> str:
    """What somebody is asked to sign, and what others have said."""
    from dm_lib.project.goals import sections
    from dm_lib.report.section import Section
    from dm_lib.report.text import as_text

    found = [sections.result(pursuit, model), sections.assessment(pursuit, model)]
    said = [*sections.sign_off(project, pursuit, model), *sections.comments(pursuit)]
    judged = [*sections.cautions(pursuit, model), *sections.criteria(pursuit, model)]
    return as_text(Section(model.heading, [*found, *judged, *said]))


def _command(goal: AnyGoal) -> click.Command:
    from dm_lib.core.params import declared

    setup: type[Settings] = goal.setup
    method: type[Settings] = goal.method
    options = [
        click.argument("file", type=click.Path(path_type=Path)),
        project_option,
        *(_option(field, suggested=True) for field in declared(setup)),
        click.option("--exclude", multiple=True, metavar="C", help="Do not suggest this column."),
        click.option("--where", default="", metavar="FORMULA", help="Use only such rows, as in 'age >= 18'."),
        *(_option(field, suggested=False) for field in declared(method)),
        click.option(
            "--recipe", "recipe_path", type=click.Path(path_type=Path), help="Build its tables first."
        ),
        source_option,
        reading_options,
        json_option,
    ]
    run: Any = partial(_mine, goal)
    for option in reversed(options):
        run = option(run)
    help = f"{goal.question}\n\nImports FILE, which may also name a table of the project, and fits a model."
    return click.command(goal.key, help=help, short_help=goal.question)(run)


def _option(field: Field, suggested: bool) -> Any:
    """It has no default of its own, so that what the user leaves out can be told from what they chose."""
    param, flag = field.param, f"--{field.name.replace('_', '-')}"
    help = [f"{param.label}.", param.help, "From 0 to 1." * param.share, "Repeat it for more." * field.many]
    if suggested and param.pick:
        help.append("Default: as the table suggests.")
    elif field.default not in (None, "", ()) and field.type is not bool:
        help.append(f"Default: {', '.join(map(str, field.default)) if field.many else field.default}.")
    common: dict[str, Any] = {"default": None, "help": " ".join(filter(None, help))}
    if field.type is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", field.name, **common)
    if field.choices:
        common["type"] = click.Choice(field.choices, case_sensitive=False)
    else:
        common["type"] = click.DateTime(["%Y-%m-%d"]) if field.type is date else field.type
    return click.option(flag, field.name, multiple=field.many, metavar="C" if param.pick else None, **common)


def _taken(kind: type[Settings], options: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Remove the options of these settings, and give those that were set. Empty text clears a field."""
    from dm_lib.core.params import declared

    for field in declared(kind):
        if (value := options.pop(field.name)) not in (None, ()):
            values = [v.date() if field.type is date else v for v in (value if field.many else [value])]
            if field.many:
                yield field.name, tuple(each for each in values if each != "")
            else:
                yield field.name, None if field.optional and values[0] == "" else values[0]


def _mine(
    goal: AnyGoal, /, project: str, where: str, exclude: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    from dm_lib.core.progress import part
    from dm_lib.project.project import Project

    given, method = dict(_taken(goal.setup, options)), goal.method(**dict(_taken(goal.method, options)))
    opened = Project.open(project, create=True)
    table, pursuit = _table(opened, goal, **options), opened.goals.of(goal.key)
    settings = pursuit.setups.suggest(table, given, exclude)
    pursuit.setups.set_up(table, settings, where, part(show_progress, 0.2, 0.3))
    model = pursuit.models.fit(method, part(show_progress, 0.3, 1))
    opened.goals.choose(goal.key)
    _report(pursuit, model, as_json)


def _table(
    project: Project,
    goal: AnyGoal,
    file: Path,
    recipe_path: Path | None,
    fresh: dict[str, str],
    **reading: Any,
) -> str:
    """The name of the table to mine: the file's, or the last that the recipe builds from it."""
    from dm_lib.core.progress import part
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.prepare.recipe_file import RecipeFile
    from dm_lib.project.exchange import build_tables
    from dm_lib.project.goals.reading import options_for

    tables, recipe = project.tables, RecipeFile.read(recipe_path) if recipe_path else RecipeFile(format=1)
    if recipe.steps or recipe.population:
        say("Only the recipe’s tables are built. Its steps and population are for prediction; see --where.")
    if file.exists() or (name := tables.spelled(str(file))) not in tables.sources:
        options = options_for(goal.key, file, ReadOptions(**reading))
        source = tables.import_file(file, recipe.root, options, part(show_progress, 0, 0.2)).body
        name = source.name
        for finding in source.report.findings:
            if finding.severity != "note":
                say(f"{finding.message} {finding.remedy}")
    return build_tables(project, recipe, fresh) or name


def _report(pursuit: Pursuit, model: Fitted, as_json: bool) -> None:
    from dm_lib.project.goals.blocks import UNSET, settings_grid
    from dm_lib.report.section import Section, Text
    from dm_lib.report.text import as_text

    setup, models = model.setup, pursuit.models
    document = {
        "goal": pursuit.goal.key,
        "model": model.name,
        "title": model.body.title,
        "table": setup.table,
        "rows": setup.body.rows,
        "setup": setup.body.settings,
        "method": model.body.method,
        "measures": model.body.measures,
        "names": models.mined(model).names,
    }
    if as_json:
        emit(True, document, "")
        return
    settings, (main, *further) = settings_grid(setup.settings, "").rows, models.sections(model, "modeling")
    chosen = "\n".join(f"{label}: {value}" for label, value in settings if value != UNSET)
    used = [pursuit.setups.preparation(setup).blocks[0], Text(chosen)]
    found = [
        Section("Set-up", used),
        main,
        *(Section(each.title, each.blocks[:1]) for each in further),
        models.sections(model, "evaluation")[0],
    ]
    emit(False, document, "\n\n".join([*map(as_text, found), f"Selected {model.name}: {model.body.title}."]))
