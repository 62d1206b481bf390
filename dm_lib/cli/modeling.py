"""`dm train` and `dm lift`."""

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import click

from dm_lib.cli.terminal import (
    emit,
    file_argument,
    json_option,
    project_option,
    reading_options,
    say,
    show_progress,
    source_option,
)
from dm_lib.core.errors import UserError
from dm_lib.core.progress import part
from dm_lib.core.words import count, listing

AUTO_SECONDS = 30
_CLOSING_SECONDS = 0.5  # the budget covers the whole command, also scoring the holdout and printing
_SECONDS_A_ROW = 2e-5

positive_option = click.option(
    "--positive",
    metavar="V",
    help="The value that counts as a response. Default: a “yes”, or else the rarer.",
)


@click.command()
@file_argument
@project_option
@click.option("--target", metavar="C", help="The column to predict. A recipe file can name it.")
@positive_option
@click.option(
    "--task",
    "aim",
    type=click.Choice(["classification", "regression"]),
    help="Default: as the target suggests.",
)
@click.option("--key", metavar="C", help="The column that identifies a customer. Default: an identifier.")
@click.option("--exclude", multiple=True, metavar="C", help="Leave a column out.")
@click.option("--keep", multiple=True, metavar="C", help="Use a column that would be left out.")
@click.option("--where", metavar="FORMULA", help="The population filter, such as 'age >= 18'.")
@click.option("--recipe", "recipe_path", type=click.Path(path_type=Path), help="A recipe file to follow.")
@source_option
@click.option("--learner", "names", multiple=True, metavar="L", help="auto (the default), or a technique.")
@click.option(
    "--seconds", type=click.FloatRange(1), help=f"The time budget. Default: {AUTO_SECONDS} for auto."
)
@click.option("--tune", is_flag=True, help="Try other settings for the named techniques.")
@click.option("--holdout", default=0.2, metavar="SHARE", show_default=True, help="0 trains on every row.")
@click.option("--time", metavar="C", help="Hold out the latest rows by this column.")
@click.option("--latest", is_flag=True, help="Hold out the last rows of the file.")
@click.option("--folds", default=5, show_default=True, help="Validation folds.")
@click.option("--seed", default=1, show_default=True, help="The same seed gives the same split and models.")
@reading_options
@json_option
def train(
    file: Path,
    project: str,
    target: str | None,
    positive: str | None,
    aim: Literal["classification", "regression"] | None,
    key: str | None,
    exclude: tuple[str, ...],
    keep: tuple[str, ...],
    where: str | None,
    recipe_path: Path | None,
    fresh: dict[str, str],
    names: tuple[str, ...],
    seconds: float | None,
    tune: bool,
    holdout: float,
    time: str | None,
    latest: bool,
    folds: int,
    seed: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Import FILE, train models on it and select the best. The holdout’s opening is recorded."""
    from msgspec.structs import replace

    from dm_lib.core.clock import deadline
    from dm_lib.evaluate.measures import MEASURES, leading, skill
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.learn.registry import learner_named
    from dm_lib.learn.split import SplitSettings
    from dm_lib.prepare.recipe_file import RecipeFile
    from dm_lib.project.data import Choice
    from dm_lib.project.exchange import build_tables
    from dm_lib.project.project import Project
    from dm_lib.project.sections.modeling import leaderboard, training_notes
    from dm_lib.report.text import as_text

    learners = [learner_named(name)() for name in names if name != "auto"]
    recipe = RecipeFile.read(recipe_path) if recipe_path else RecipeFile(format=1)
    if not (target := target or recipe.target):
        raise click.UsageError("Missing option '--target'.")
    settings = SplitSettings(holdout, "the latest" if latest else "at random", time, folds, seed)
    opened = Project.open(project, create=True)
    imported = opened.tables.import_file(
        file, recipe.root, ReadOptions(**reading), part(show_progress, 0, 0.1)
    )
    name = build_tables(opened, recipe, fresh) or imported.body.name
    opened.tables.describe(name, part(show_progress, 0.1, 0.15))
    if not settings.by_time and (dated := opened.data.likely_settings(name)).time:
        settings = replace(settings, time=dated.time, window=dated.window)
    key = key or recipe.key or opened.data.likely_key(name, besides=(target, *keep))
    positive = positive or (recipe.positive if target == recipe.target else None)
    choice = Choice(
        name, target, positive, key, settings, (recipe.population or "") if where is None else where, aim
    )
    opened.data.choose_target(choice, part(show_progress, 0.15, 0.2))
    opened.preparation.adopt(exclude, keep, recipe if recipe_path else None)
    budget, held_out = (
        seconds or (None if learners else AUTO_SECONDS),
        opened.data.require_design().body.counts.holdout,
    )
    until = deadline(budget - _CLOSING_SECONDS - held_out * _SECONDS_A_ROW if budget else None)
    best = opened.modeling.train(learners, part(show_progress, 0.2, 1), tune, until)
    code = leading(best.design.task)

    tested = skill(opened.evaluation.open_holdout(best)) if best.design.counts.holdout else None
    for note in training_notes(opened, best):
        say(note)
    document = {
        "model": best.name,
        "metric": best.design.task.metric,
        "validation": best.result.validation[code],
        "holdout": tested[code] if tested else None,
        "later": best.result.later[code] if best.result.later else None,
        "positive": best.design.task.positive,
        "inputs": best.result.inputs,
        "models": {each.name: each.result.validation[code] for each in opened.modeling.rivals(best)},
    }
    spell = MEASURES[code].spell
    verdict = (
        f"Selected {best.name}: {MEASURES[code].noun} {spell(best.result.validation[code])} on validation"
    )
    verdict += f" and {spell(tested[code])} on the holdout." if tested else "."
    emit(as_json, document, f"{as_text(leaderboard(opened, best))}\n\n{verdict}")


@click.command()
@file_argument
@click.option("--score", required=True, metavar="C", help="The column to rank by, highest first.")
@click.option("--actual", required=True, metavar="C", help="The yes/no outcome.")
@positive_option
@click.option("--groups", default=10, show_default=True, help="Groups of equal size.")
@click.option("--cost", type=float, help="The cost of a contact; give it with --value.")
@click.option("--value", type=float, help="The value of a response.")
@reading_options
@json_option
def lift(
    file: Path,
    score: str,
    actual: str,
    positive: str | None,
    groups: int,
    cost: float | None,
    value: float | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print the lift table of any scored FILE. It needs no project."""
    from dm_lib.core.db import connect
    from dm_lib.evaluate.economics import Economics
    from dm_lib.evaluate.lift import lift_table
    from dm_lib.evaluate.policy import choose_policy, judge_policy
    from dm_lib.evaluate.ranking import rank
    from dm_lib.ingest.options import ColumnReading, ReadOptions
    from dm_lib.ingest.read import read_file
    from dm_lib.model.targets import two_classes
    from dm_lib.report.lift import lift_section, recommendation_section
    from dm_lib.report.text import as_text

    if (cost is None) != (value is None):
        raise click.UsageError("Give --cost and --value together.")
    economics = None if cost is None or value is None else Economics(cost, value, currency="")
    with tempfile.TemporaryDirectory() as folder, connect() as db:
        options = ReadOptions(expected=(ColumnReading(score, "number"),), **reading)
        imported = read_file(file, Path(folder), options, show_progress)
        table, scores = imported.table, imported.table.column(score)
        unread = next(column for column in imported.report.columns if column.name == scores.name)
        if unread.misfits:
            words = f"“{scores.name}” has {count(unread.misfits, 'value')} such as {listing(unread.examples, most=3)}"
            if unread.misfits > table.rows / 2:
                raise UserError(f"{words}, so it cannot rank. Choose a column of numbers.")
            say(f"{words} among its numbers.")
        task = two_classes(db, table, actual, positive)
        ranking = rank(db, table.sql, scores.sql, task.outcome(table))
    if not ranking.has_both_classes:
        raise UserError(
            f"The rows with a score do not have both outcomes of “{actual}”. Check the two columns."
        )
    if skipped := table.rows - ranking.total:
        say(f"Left out {count(skipped, 'row')} with no score or no outcome.")

    policy = choose_policy(ranking, economics, round(ranking.total), groups)
    outcome = judge_policy(policy, ranking)
    result = lift_table(ranking, groups, outcome.depth)
    document = {
        "auc": ranking.auc,
        "positive": task.positive,
        "groups": [asdict(group) for group in result.groups],
        "expectation": result.expectation,
        "crossover": result.crossover,
        "cutoff": policy.cutoff,
    }
    shown = [recommendation_section(policy, ranking), lift_section(ranking, policy, groups)]
    emit(as_json, document | asdict(outcome), "\n\n".join(map(as_text, shown)))
