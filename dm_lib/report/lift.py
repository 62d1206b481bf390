"""A policy's recommendation and its lift table, in words and numbers."""

from collections.abc import Sequence

from dm_lib.core.words import count, money, percent
from dm_lib.evaluate.criteria import METRICS, Criterion
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.policy import Outcome, Policy, judge_policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Section, Text

USEFUL_AUC = 0.53
LIFT_HELP = "The response rate among the best tenth, divided by the overall rate."
AUC_HELP = "The chance that a responder outscores a non-responder: 0.5 is guessing and 1 is perfect."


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


def criteria_section(criteria: Sequence[Criterion], policy: Policy, ranking: Ranking) -> Section:
    """Each success criterion, tested on the ranked rows."""
    currency = policy.economics.currency if policy.economics else ""
    rows: list[tuple[str, str | None, str]] = []
    for criterion in criteria:
        measured = criterion.measure(ranking, policy)
        if measured is None:
            rows.append((criterion.describe(currency), None, "Cannot be checked"))
        else:
            verdict = "✓ Met" if criterion.met_by(measured) else "✗ Not met"
            rows.append(
                (criterion.describe(currency), METRICS[criterion.metric].spell(measured, currency), verdict)
            )
    grid = Grid([Heading("Success criterion"), Heading("Measured"), Heading("Verdict")], rows)
    return Section("Success criteria", [grid] if rows else [])


def lift_section(ranking: Ranking, policy: Policy, groups: int = 10) -> Section:
    """The lift table, with the confusion counts at the policy's cut-off."""
    table = lift_table(ranking, groups, policy.depth(ranking))
    noun = "decile" if groups == 10 else "group"
    headings = [
        Heading(noun.capitalize(), "integer", "The highest scores come first."),
        Heading("Rows", "integer"),
        Heading("Responders", "integer", "Rows with tied scores share their responders in proportion."),
        Heading("Rate", "percent"),
        Heading("Lift", "ratio", "The group’s response rate divided by the overall rate."),
        Heading("Cum. lift", "ratio", "The lift of this group and all above it, taken together."),
        Heading("Cum. gain", "bar", "The share of all responders reached so far."),
        Heading("TP", "integer", "True positives: contacted at the cut-off, and responded."),
        Heading("FN", "integer", "False negatives: not contacted, and responded."),
        Heading("TN", "integer", "True negatives: not contacted, and did not respond."),
        Heading("FP", "integer", "False positives: contacted, and did not respond."),
    ]
    rows: list[list[object]] = []
    for n, g in enumerate(table.groups, 1):
        confusion = (g.true_positives, g.false_negatives, g.true_negatives, g.false_positives)
        counts = [n, round(g.rows), round(g.responders)]
        rows.append(
            [
                *counts,
                g.rate,
                g.lift,
                g.cumulative_lift,
                g.cumulative_gain,
                *(round(n or 0) for n in confusion),
            ]
        )
    crossover = f"The model beats that down to {noun} {table.crossover}." if table.crossover else ""
    summary = (
        f"{count(ranking.total, 'row')} hold {count(ranking.responders, 'responder')} ({percent(ranking.rate)}), "
        f"so a random {noun} would hold {table.expectation:,.1f}. {crossover}"
    )
    blocks: list[Block] = [Grid(headings, rows), Text(summary.strip(), quiet=True)]
    return Section("Lift table", blocks)
