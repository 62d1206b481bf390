"""`dm train` and `dm lift`."""

import tempfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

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
from dm_lib.core.words import count, listing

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
@click.option("--seconds", type=click.FloatRange(1), help="The time budget. Default: 30 for auto.")
@click.option(
    "--set", "typed", multiple=True, metavar="NAME=VALUE", help="A setting of the named techniques."
)
@click.option("--tune", is_flag=True, help="Try other settings for the named techniques.")
@click.option("--log-scale", is_flag=True, help="Let them learn the logarithm of an amount.")
@click.option("--combine", type=click.Choice(["blend", "voting", "chain"]), help="Also combine them.")
@click.option("--rank-by", metavar="M", help="AUC, Lift, Profit, “Log loss”, Misclassified, RMSE, MAE or R2.")
@click.option("--current-rule", metavar="FORMULA", help="Today’s rule or score column, to compare with.")
@click.option("--holdout", default=0.2, metavar="SHARE", show_default=True, help="0 trains on every row.")
@click.option("--test", type=click.Path(path_type=Path), metavar="FILE", help="A file to use as the holdout.")
@click.option("--time", metavar="C", help="Hold out the latest rows by this column.")
@click.option("--latest", is_flag=True, help="Hold out the last rows of the file.")
@click.option("--folds", default=5, show_default=True, help="Validation folds.")
@click.option("--folds-in-order", is_flag=True, help="Predict each period from the earlier ones only.")
@click.option("--weight", metavar="C", help="The column that says how many cases a row stands for.")
@click.option("--seed", default=1, show_default=True, help="The same seed gives the same split and models.")
@reading_options
@json_option
def train(**options: Any) -> None:
    """Import FILE, train models on it and select the best. The holdout’s opening is recorded."""
    from dm_lib.cli.training import Request

    own = {field.name: options.pop(field.name) for field in fields(Request) if field.name != "reading"}
    Request(**own, reading=options).carry_out()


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
