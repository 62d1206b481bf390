"""A policy's recommendation and its lift table, in words and numbers."""

from collections.abc import Mapping, Sequence

import numpy as np

from dm_lib.core.words import count, money, number, percent
from dm_lib.evaluate.lift import LiftTable, lift_table
from dm_lib.evaluate.policy import Outcome, Policy, judge_policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import RESPONSE, Terms
from dm_lib.report.section import Answer, Figure, Figures, Grid, Heading, Section, Text

USEFUL_AUC = 0.53
LIFT_HELP = "The response rate among the best tenth, divided by the overall rate."
AUC_HELP = "The chance that a responder outscores a non-responder: 0.5 is guessing and 1 is perfect."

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


def recommendation_section(policy: Policy, ranking: Ranking, lasting: bool = True) -> Section:
    """Whom to contact and what it earns on the ranked rows. Unless `lasting`, a new period does worse."""
    outcome = judge_policy(policy, ranking)
    figures = [
        Figure("Contact", f"{outcome.contacts:,.0f}", f"Out of a population of {policy.population:,}."),
        Figure("Responders reached", percent(outcome.gain, 0)),
        Figure("Top-decile lift", f"{ranking.lift_at(0.1):.2f}", LIFT_HELP),
        Figure("AUC", f"{ranking.auc:.3f}", AUC_HELP),
    ]
    if policy.economics and outcome.profit is not None:
        figures.insert(0, Figure("Profit", money(outcome.profit, policy.economics.currency)))
    answer = _recommendation(policy, outcome)
    if ranking.auc < USEFUL_AUC and answer.tone != "bad":
        answer = Answer(
            f"Do not choose by these scores: with an AUC of {ranking.auc:.3f}, they hardly beat chance.",
            "bad",
        )
    if not lasting and answer.tone != "bad":
        answer = Answer(f"For the period that the data covers, c{answer.text.removeprefix('C')}")
    return Section("Recommendation", [answer, Figures(figures)])


def _recommendation(policy: Policy, outcome: Outcome) -> Answer:
    economics = policy.economics
    whom = f"the top {percent(outcome.depth, 0 if outcome.depth > 0.05 else 1)}"
    reach = f"({outcome.contacts:,.0f} of {policy.population:,}) to reach {percent(outcome.gain, 0)} of responders"
    if economics is None or outcome.profit is None or outcome.blind_profit is None:
        return Answer(f"Contact {whom} {reach}; below that, the model does no better than chance.")
    profit, blind = (
        _earning(amount, economics.currency) for amount in (outcome.profit, outcome.blind_profit)
    )
    anyone = (
        "everyone"
        if policy.deepest == 1
        else f"the {policy.deepest * policy.population:,.0f} that the limits allow at random"
    )
    proviso = ", assuming that nobody responds uncontacted" if economics.success_rate == 1 else ""
    if policy.cutoff is None:
        return Answer(
            f"Contact nobody: no depth makes a profit, and contacting {anyone} gives {blind}.", "bad"
        )
    if outcome.depth > 0.995:
        return Answer(
            f"Contact everyone, for {profit}: even the lowest scores pay for themselves{proviso}.", "good"
        )
    if outcome.profit <= 0:
        return Answer(
            f"Do not rely on this model: contacting {whom}, as validation advised, gives {profit}.", "bad"
        )
    blind = blind.removeprefix("a profit of ")
    return Answer(
        f"Contact {whom} {reach}, for {profit} against {blind} from contacting {anyone}{proviso}.", "good"
    )


def _earning(amount: float, currency: str) -> str:
    return f"a {'profit' if amount >= 0 else 'loss'} of {money(abs(amount), currency)}"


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
