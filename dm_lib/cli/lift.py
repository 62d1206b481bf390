"""`dm lift` and `dm evaluate`."""

from __future__ import annotations

import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import click

from dm_lib.cli.terminal import (
    emit,
    file_argument,
    json_option,
    project_option,
    reading_options,
    say,
    show_progress,
)

if TYPE_CHECKING:
    from dm_lib.evaluate.policy import Policy
    from dm_lib.evaluate.predictions import Predictions


@click.command()
@file_argument
@click.option("--score", required=True, metavar="C", help="The column to rank by, highest first.")
@click.option("--actual", required=True, metavar="C", help="The outcome: a class or an amount.")
@click.option("--positive", metavar="V", help="The class to look for. Default: a “yes”, or the rarer of two.")
@click.option(
    "--task",
    "aim",
    type=click.Choice(["classification", "regression"]),
    help="Default: as --actual suggests.",
)
@click.option("--weight", metavar="C", help="How many cases each row stands for.")
@click.option("--groups", default=10, show_default=True, help="Groups of equal size.")
@click.option("--cost", type=float, help="The cost of a contact; for classes, give it with --value.")
@click.option("--value", type=float, help="The value of a response.")
@click.option("--intervals", is_flag=True, help="Add 95% bootstrap intervals.")
@click.option("--out", type=click.Path(path_type=Path), help="Write the table too; the format by suffix.")
@reading_options
@json_option
def lift(
    file: Path,
    score: str,
    actual: str,
    positive: str | None,
    aim: Literal["classification", "regression"] | None,
    weight: str | None,
    groups: int,
    cost: float | None,
    value: float | None,
    intervals: bool,
    out: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print the lift table of any scored FILE. It needs no project."""
    from dm_lib.core.output import check_destination
    from dm_lib.evaluate.economics import Economics
    from dm_lib.evaluate.lift import lift_intervals
    from dm_lib.evaluate.policy import choose_policy
    from dm_lib.evaluate.scored_file import Columns, read_scored
    from dm_lib.evaluate.terms import RESPONSE, about
    from dm_lib.ingest.options import ReadOptions
    from dm_lib.report.decision import decision_section
    from dm_lib.report.lift import lift_section
    from dm_lib.report.section import Grid
    from dm_lib.report.text import as_text

    if cost is None and value is not None:
        raise click.UsageError("Give --cost and --value together.")
    if out:
        check_destination(out, file)
    with tempfile.TemporaryDirectory() as folder:
        columns = Columns(score, actual, positive, aim, weight)
        rows, remarks = read_scored(file, Path(folder), columns, ReadOptions(**reading), show_progress)
    if cost is not None and (value is None) == bool(rows.task.classes):
        raise click.UsageError(
            "Give --cost and --value together; an amount is its own value, and takes none."
        )
    for remark in remarks:
        say(remark)
    economics = None if cost is None else Economics(cost, value or 0, currency="")
    policy = choose_policy(rows.ranking, economics, max(1, round(rows.ranking.total)), groups)
    ends = lift_intervals(rows, groups) if intervals and rows.ranking.has_lift else None
    table = lift_section(rows.ranking, policy, groups, about(RESPONSE, rows.task), ends)
    if out:
        from dm_lib.report.grids import write_grid

        write_grid(next(block for block in table.blocks if isinstance(block, Grid)), out)
    if as_json:
        emit(True, _document(policy, rows, groups, intervals), "")
    else:
        emit(False, {}, "\n\n".join(map(as_text, [decision_section(policy, rows, True, intervals), table])))


@click.command()
@project_option
@click.option("--model", metavar="M", help="Default: the selected model.")
@click.option("--open-holdout", is_flag=True, help="Score the holdout first. The opening is recorded.")
@json_option
def evaluate(project: str, model: str | None, open_holdout: bool, as_json: bool) -> None:
    """Print the decision that a model supports, its success criteria and its lift table."""
    from dm_lib.project.project import Project
    from dm_lib.project.sections import evaluation as sections
    from dm_lib.report.section import Answer, Section
    from dm_lib.report.text import as_text

    opened = Project.open(project)
    candidate = opened.modeling.candidate(model) if model else opened.modeling.require_selected()
    if open_holdout:
        opened.evaluation.open_holdout(candidate, show_progress)
    policy, rows = opened.evaluation.policy(candidate), opened.evaluation.evidence(candidate)
    verdict = sections.verdict(opened, candidate)
    decision, *cautions = (block.text for block in verdict if isinstance(block, Answer))
    document = {
        "model": candidate.name,
        "measured_on": "holdout" if opened.evaluation.is_open(candidate) else "validation",
        "decision": decision,
        "cautions": cautions,
        "criteria": [
            {
                "criterion": check.criterion.describe(opened.business.brief.currency, policy.terms),
                "measured": check.measured and check.measured.value,
                "interval": check.measured and check.measured.interval,
                "verdict": check.verdict,
            }
            for check in opened.evaluation.checks(candidate)
        ],
    }
    shown = [Section("Decision", verdict), sections.lift(policy, rows)]
    shown += [sections.approaches(opened, candidate)] if policy.economics else []
    emit(as_json, document | _document(policy, rows, 10, True), "\n\n".join(map(as_text, shown)))


def _document(policy: Policy, rows: Predictions, groups: int, intervals: bool) -> dict[str, Any]:
    """What the two commands' JSON shares."""
    from dm_lib.evaluate.lift import lift_intervals, lift_table
    from dm_lib.evaluate.measures import MEASURES, Code
    from dm_lib.evaluate.plans import tried
    from dm_lib.evaluate.policy import judge_policy
    from dm_lib.evaluate.summary import estimate, summarise

    ordered, ranks = policy.ordered(rows), rows.ranking.has_lift and not rows.ranking.amounts
    outcome = judge_policy(policy, rows)
    table = lift_table(ordered.ranking, groups, outcome.depth)
    document: dict[str, Any] = {
        "auc": rows.ranking.auc if ranks else None,
        "ks": rows.ranking.ks if ranks else None,
        "positive": rows.task.positive,
        "groups": [asdict(group) for group in table.groups],
        "expectation": table.expectation,
        "crossover": table.crossover,
        "cutoff": policy.cutoff,
        **asdict(outcome),
    }
    errors: tuple[Code, ...] = ("rmse", "mae", "r2") if rows.ranking.amounts and rows.outcome.std() else ()
    document |= {code: MEASURES[code].of(summarise(rows)) for code in errors}
    if intervals:
        codes: tuple[Code, ...] = ("auc",) if ranks else errors
        document |= {f"{code}_interval": estimate(rows, MEASURES[code].of).interval for code in codes}
        profit = tried(policy, rows).profit
        document["profit_interval"] = profit and profit.interval
        if ordered.ranking.has_lift:
            for group, ends in zip(document["groups"], lift_intervals(ordered, groups).tolist(), strict=True):
                group["cumulative_lift_interval"] = ends
    return document
