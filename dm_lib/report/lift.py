"""A policy's recommendation and its lift table, in words and numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from dm_lib.core.words import count, number, percent
from dm_lib.evaluate.lift import LiftTable, lift_table
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.ranking import USEFUL_AUC, Ranking
from dm_lib.evaluate.terms import RESPONSE, Terms
from dm_lib.report.section import Grid, Heading, Section, Style, Text

_FEW_IN_A_GROUP = 5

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
    counts: Style = "integer" if ranking.total >= _FEW_IN_A_GROUP * groups else "ratio"
    columns: list[tuple[Heading, Sequence[object]]] = [
        (Heading(noun.capitalize(), "integer", f"The {first} come first."), range(1, groups + 1)),
        *_columns(table, {"rows": Heading("Cases" if ranking.weighted else "Rows", counts)}),
        *_columns(table, _AMOUNTS if ranking.amounts else _counts(terms, counts)),
    ]
    if ranking.has_lift:
        columns += _columns(table, _LIFTS)
        if intervals is not None:
            # Resamples cannot bound a lift that rests on no responder.
            ends = [f"{low:.2f} to {high:.2f}" if high else None for low, high in intervals]
            columns.append((Heading("95% interval", "ratio", "Of the cumulative lift."), ends))
        gain = Heading("Cum. gain", "bar", f"The share of {terms.hits} in this group and all above it.")
        columns += _columns(table, {"cumulative_gain": gain})
    if not ranking.amounts:
        columns += _columns(table, _confusion(terms, counts))
    grid = Grid([heading for heading, _ in columns], list(zip(*(cells for _, cells in columns), strict=True)))
    return Section("Lift table", [grid, Text(_totals(ranking, table, terms), quiet=True)])


def group_noun(groups: int) -> str:
    return "decile" if groups == 10 else "group"


def _columns(table: LiftTable, headings: Mapping[str, Heading]) -> list[tuple[Heading, Sequence[object]]]:
    return [(heading, [getattr(group, name) for group in table.groups]) for name, heading in headings.items()]


def _counts(terms: Terms, style: Style) -> dict[str, Heading]:
    shared = f"The group’s {terms.hits}. Rows with tied scores share theirs in proportion."
    return {"responders": Heading("Hits", style, shared), "rate": Heading("Rate", "percent")}


def _confusion(terms: Terms, style: Style) -> dict[str, Heading]:
    above, below = "above the cut-off", "below the cut-off"
    return {
        "true_positives": Heading("TP", style, f"True positives: {terms.hits} {above}."),
        "false_negatives": Heading("FN", style, f"False negatives: {terms.hits} {below}."),
        "true_negatives": Heading("TN", style, f"True negatives: {terms.others} {below}."),
        "false_positives": Heading("FP", style, f"False positives: {terms.others} {above}."),
    }


def _totals(ranking: Ranking, table: LiftTable, terms: Terms) -> str:
    rows, noun = count(ranking.total, "case" if ranking.weighted else "row"), group_noun(len(table.groups))
    if ranking.amounts:
        return f"The average over {rows} is {number(ranking.rate)}."
    text = (
        f"{rows} hold {terms.counted(ranking.responders)} ({percent(ranking.rate)}), "
        f"so a random {noun} would hold {table.expectation:,.1f}."
    )
    if not ranking.has_lift:
        return text
    return f"{text} {_standing(ranking, table, noun)}"


def _standing(ranking: Ranking, table: LiftTable, noun: str) -> str:
    """The crossover and KS in words. The one counts a draw as a win, and the other has no sign."""
    if len(ranking.scores) == 1:
        return f"Every row has the same score, so no {noun} beats that."
    wrong = bool(-ranking.gaps.min() > ranking.gaps.max())
    ks = f"KS is {ranking.ks:.3f}{', in the wrong direction' * wrong}"
    if ranking.auc < 1 - USEFUL_AUC:
        return f"The scores run backwards: the lowest do best. {ks}."
    above = table.groups[: table.crossover]
    if not (wins := sum(group.responders > table.expectation * (1 + 1e-9) for group in above)):
        return f"The first {noun} does not beat that. {ks}."
    verb = "beats" if wins == len(above) else "matches or beats"
    return f"The model {verb} that down to {noun} {table.crossover}. {ks}."
