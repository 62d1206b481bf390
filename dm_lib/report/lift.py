"""A policy's recommendation and its lift table, in words and numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from dm_lib.core.words import count, number, percent
from dm_lib.evaluate.lift import LiftTable, lift_table
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import RESPONSE, Terms
from dm_lib.report.section import Grid, Heading, Section, Text

USEFUL_AUC = 0.53

_AMOUNTS = {
    "mean_score": Heading("Predicted", "number", "The group’s average prediction."),
    "rate": Heading("Actual", "number", "The group’s average amount."),
}
_LIFTS = {
    "lift": Heading("Lift", "ratio", "The group’s rate or average, divided by that of all rows."),
    "cumulative_lift": Heading(
        "Cum. lift", "ratio", "The lift of this group and all above it, taken together."
    ),
}


def lift_section(
    ranking: Ranking,
    policy: Policy,
    groups: int = 10,
    terms: Terms = RESPONSE,
    intervals: np.ndarray | None = None,
) -> Section:
    """The lift table, with the confusion counts at the policy's cut-off; of amounts, actual against predicted."""
    table, noun = lift_table(ranking, groups, policy.depth(ranking)), group_noun(groups)
    first = "highest expected values" if policy.value_column else "highest scores"
    columns: list[tuple[Heading, Sequence[object]]] = [
        (Heading(noun.capitalize(), "integer", f"The {first} come first."), range(1, groups + 1)),
        *_columns(table, {"rows": Heading("Rows", "integer")}),
        *_columns(table, _AMOUNTS if ranking.amounts else _counts(terms)),
    ]
    if ranking.has_lift:
        columns += _columns(table, _LIFTS)
        if intervals is not None:
            ends = [f"{low:.2f} to {high:.2f}" for low, high in intervals]
            columns.append((Heading("95% interval", "ratio", "Of the cumulative lift."), ends))
        gain = Heading("Cum. gain", "bar", f"The share of {terms.hits} in this group and all above it.")
        columns += _columns(table, {"cumulative_gain": gain})
    if not ranking.amounts:
        columns += _columns(table, _confusion(terms))
    grid = Grid([heading for heading, _ in columns], list(zip(*(cells for _, cells in columns), strict=True)))
    return Section("Lift table", [grid, Text(_totals(ranking, table, terms), quiet=True)])


def group_noun(groups: int) -> str:
    return "decile" if groups == 10 else "group"


def _columns(table: LiftTable, headings: Mapping[str, Heading]) -> list[tuple[Heading, Sequence[object]]]:
    return [(heading, [getattr(group, name) for group in table.groups]) for name, heading in headings.items()]


def _counts(terms: Terms) -> dict[str, Heading]:
    shared = f"The group’s {terms.hits}. Rows with tied scores share theirs in proportion."
    return {"responders": Heading("Hits", "integer", shared), "rate": Heading("Rate", "percent")}


def _confusion(terms: Terms) -> dict[str, Heading]:
    above, below = "above the cut-off", "below the cut-off"
    return {
        "true_positives": Heading("TP", "integer", f"True positives: {terms.hits} {above}."),
        "false_negatives": Heading("FN", "integer", f"False negatives: {terms.hits} {below}."),
        "true_negatives": Heading("TN", "integer", f"True negatives: {terms.others} {below}."),
        "false_positives": Heading("FP", "integer", f"False positives: {terms.others} {above}."),
    }


def _totals(ranking: Ranking, table: LiftTable, terms: Terms) -> str:
    rows, noun = count(ranking.total, "row"), group_noun(len(table.groups))
    if ranking.amounts:
        return f"The average over {rows} is {number(ranking.rate)}."
    text = (
        f"{rows} hold {ranking.responders:,.0f} {terms.hits} ({percent(ranking.rate)}), "
        f"so a random {noun} would hold {table.expectation:,.1f}."
    )
    if not ranking.has_lift:
        return text
    crossover = f" The model beats that down to {noun} {table.crossover}." * bool(table.crossover)
    return f"{text}{crossover} KS is {ranking.ks:.3f}."
