"""`dm train`."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from dm_lib.cli.terminal import (
    file_argument,
    json_option,
    project_option,
    reading_options,
    source_option,
)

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
    "--seconds", type=click.FloatRange(1), help="The time budget. Default for auto: 30, or 120 if large."
)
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
@click.option("--closed", is_flag=True, help="Leave the holdout closed, and print no figure for it.")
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
