"""The decision that a model supports, and its success criteria, in words and a few figures."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from dm_lib.core.words import count, money, number, percent
from dm_lib.evaluate.criteria import METRICS, Check, Verdict
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.lift import lift_table
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.plans import tried
from dm_lib.evaluate.policy import Outcome, Policy, judge_policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.ranking import USEFUL_AUC, Ranking
from dm_lib.evaluate.summary import Estimate, Summary, mean, summarise
from dm_lib.evaluate.terms import Terms, about
from dm_lib.model.task import Kind
from dm_lib.report.section import Answer, Figure, Figures, Grid, Heading, Section

_MOST_FIGURES = 5
_ENOUGH_OF_A_CLASS = 20
_USEFUL_R2 = 0.01
_USEFUL_LIFT = 1.5
_FIGURES: dict[Kind, tuple[Code, ...]] = {
    "two classes": ("lift", "auc"),
    "many classes": ("misclassified", "log_loss"),
    "regression": ("mae", "rmse", "r2"),
}
_MARKS: dict[Verdict, str] = {
    "met": "✓ ",
    "not met": "✗ ",
    "too close to call": "≈ ",
    "cannot be checked": "",
}


def span(found: Estimate, spell: Callable[[float], str]) -> str:
    """`35,000 to 47,000`."""
    return " to ".join(map(spell, found.interval))


def with_span(found: Estimate, spell: Callable[[float], str]) -> str:
    """`41,000 (35,000 to 47,000)`."""
    low, high = found.interval
    return spell(found.value) + f" ({span(found, spell)})" * (spell(low) != spell(high))


def share(depth: float) -> str:
    return percent(depth, 0 if 0.05 < depth < 0.95 else 1)


@lru_cache(maxsize=16)
def decision_section(
    policy: Policy, predictions: Predictions, lasting: bool = True, intervals: bool = True
) -> Section:
    """What to do and what it earns on these rows. Unless `lasting`, a new period does worse."""
    answer = _Decision(policy, predictions, intervals).answer()
    if not lasting and answer.tone != "bad":
        answer = Answer(f"For the period that the data covers, {answer.text[0].lower()}{answer.text[1:]}")
    kind, figures = predictions.task.kind, []
    if policy.economics or kind == "two classes":
        terms = about(policy.terms, predictions.task)
        figures = outcome_figures(policy, policy.ordered(predictions).ranking, terms)
    if np.ptp(predictions.hits):
        summary = Summary(predictions.ranking) if kind == "two classes" else summarise(predictions)
        figures += [
            Figure(each.title, each.spell(each.of(summary)), each.help)
            for each in (
                MEASURES[code] for code in _FIGURES[kind] if code != "lift" or not policy.value_column
            )
        ]
    cautions = _scarcity(policy, predictions)
    if cautions and answer.tone == "good":
        answer = Answer(answer.text)
    return Section("Recommendation", [answer, Figures(figures[:_MOST_FIGURES]), *cautions])


def _scarcity(policy: Policy, predictions: Predictions) -> list[Answer]:
    """A caution if the figures rest on a handful of rows, whatever those weigh."""
    terms, rows = about(policy.terms, predictions.task), len(predictions)
    hits = int(np.count_nonzero(predictions.hits))
    fewest, noun = (
        min((hits, terms.hits), (rows - hits, terms.others)) if predictions.task.classes else (rows, "rows")
    )
    if not 0 < fewest < _ENOUGH_OF_A_CLASS:
        return []
    text = (
        f"These figures rest on only {count(fewest, noun.removesuffix('s'))}, so they are rough, "
        "and their intervals may be too narrow. Test on more rows before relying on them."
    )
    return [Answer(text, "warning")]


def outcome_figures(
    policy: Policy, ranking: Ranking, terms: Terms, depth: float | None = None
) -> list[Figure]:
    outcome, economics = judge_policy(policy, ranking, depth), policy.economics
    whole = f"Out of a population of {policy.population:,}."
    figures = [Figure(terms.acted, f"{outcome.contacts:,.0f}", whole)]
    if ranking.has_lift:
        figures.append(Figure(terms.gain, percent(outcome.gain, 0)))
    if policy.approves:
        figures[0] = Figure("Approved", f"{policy.population - outcome.contacts:,.0f}", whole)
        if not ranking.amounts and outcome.depth < 1:
            figures[1:] = [
                Figure("Bad rate", percent(ranking.rate_below(outcome.depth)), "Among the approved.")
            ]
    if economics and outcome.profit is not None:
        figures.insert(0, Figure("Profit", money(outcome.profit, economics.currency)))
    return figures


class _Decision:
    """The sentence that a manager reads."""

    def __init__(self, policy: Policy, predictions: Predictions, intervals: bool) -> None:
        self.policy, self.rows, self.intervals = policy, predictions, intervals
        self.terms, self.ranking = about(policy.terms, predictions.task), policy.ordered(predictions).ranking
        self.outcome: Outcome = judge_policy(policy, self.ranking)

    def answer(self) -> Answer:
        scores, economics = self.rows.ranking, self.policy.economics
        if self.rows.task.kind == "many classes" and not economics:
            return self._naming()
        if not np.ptp(self.rows.hits):
            return Answer(
                "These rows lack the outcome or all have the same one, so they cannot test a model.",
                "warning",
            )
        if not scores.amounts and scores.auc < USEFUL_AUC and not self.policy.value_column:
            fault = "do worse than chance" if scores.auc < 1 - USEFUL_AUC else "hardly beat chance"
            return Answer(
                f"Do not choose by these scores: with an AUC of {scores.auc:.3f}, they {fault}.", "bad"
            )
        if economics:
            return self._in_money(economics)
        if scores.amounts:
            return self._accuracy()
        return Answer(f"{self._action()}{self._beyond()}.")

    def _beyond(self) -> str:
        """Why the list ends where it does. Other rows than those that chose the cut-off may not bear it out."""
        depth, ranking = self.outcome.depth, self.ranking
        if self.policy.fixed_depth is not None or depth in (0, 1):
            return ""
        later = lift_table(ranking).groups[int(depth * 10 + 0.5) :]
        if any((each.lift or 0) > 1 + 1e-9 for each in later):
            return "; on these rows, some deciles below that beat chance too"
        return "; below that, the model does no better than chance"

    def _mean(self, values: np.ndarray, spell: Callable[[float], str]) -> str:
        found = mean(self.rows, values)
        return with_span(found, spell) if self.intervals else spell(found.value)

    def _naming(self) -> Answer:
        rows, outcome = self.rows, self.outcome
        right = self._mean(rows.scores.argmax(axis=1) == rows.outcome, percent)
        commonest = np.bincount(rows.outcome.astype(int), rows.weight).max() / self.ranking.total
        likeliest = f"The {share(outcome.depth)} likeliest to be “{rows.task.positive}”"
        top = f" {likeliest} hold {percent(outcome.gain, 0)} of them."
        return Answer(
            f"The model names the right class for {right} of rows, against {percent(commonest)} for always "
            f"naming the commonest.{top * bool(outcome.gain)}"
        )

    def _accuracy(self) -> Answer:
        rows, explained = self.rows, MEASURES["r2"].of(summarise(self.rows))
        miss = self._mean(np.abs(rows.scores - rows.outcome), number)
        guess = number(np.average(np.abs(rows.outcome - rows.ranking.rate), weights=rows.weight))
        text = (
            f"Predictions of “{rows.task.target}” miss by {miss} on average, "
            f"against {guess} for always guessing the mean"
        )
        if explained < _USEFUL_R2 and self.ranking.has_lift and self.ranking.lift_at(0.1) > _USEFUL_LIFT:
            top = f"the top tenth holds {percent(self.ranking.gain_at(0.1), 0)} of the total"
            return Answer(f"{text}. They say little about single rows, but they rank: {top}.")
        if explained < _USEFUL_R2:
            return Answer(
                f"{text}. They explain next to none of its variation, so do not rely on them.", "bad"
            )
        return Answer(f"{text}, and explain {percent(explained, 0)} of its variation.", "good")

    def _action(self) -> str:
        policy, outcome, terms, ranking = self.policy, self.outcome, self.terms, self.ranking
        if outcome.depth in (0, 1):
            return terms.everyone if outcome.depth else terms.nobody
        if policy.approves:
            basis = "the best expected values" if policy.value_column else "the lowest scores"
            approved = f"({policy.population - outcome.contacts:,.0f} of {policy.population:,})"
            rates = f"{percent(ranking.rate_below(outcome.depth))} in place of {percent(ranking.rate)}"
            risk = f", at a bad rate of {rates}" * (not ranking.amounts)
            return f"Approve the {share(1 - outcome.depth)} with {basis} {approved}{risk}"
        whom = f"the top {share(outcome.depth)}{' by expected value' * bool(policy.value_column)}"
        reach = f" to {terms.reach} {percent(outcome.gain, 0)} of {terms.hits}" * ranking.has_lift
        return f"{terms.act} {whom} ({outcome.contacts:,.0f} of {policy.population:,}){reach}"

    def _in_money(self, economics: Economics) -> Answer:
        policy, outcome = self.policy, self.outcome
        cash, profit = partial(money, currency=economics.currency), outcome.profit or 0.0
        blind = {depth: policy.profit(self.ranking.shuffled, depth) or 0.0 for depth in (0.0, policy.deepest)}
        best = max(blind, key=blind.__getitem__)
        against = {"credit risk": 0.0, "cost matrix": best}.get(economics.kind, policy.deepest)
        other = _earning(Estimate(blind[against], np.empty(0)), cash)
        if economics.spends and policy.cutoff is None and policy.fixed_depth is None:
            instead = f"{self._blindly(against)} gives {other}"
            return Answer(f"{self.terms.nobody}: no depth makes a profit, and {instead}.", "bad")
        found = tried(policy, self.rows).profit if self.intervals else None
        earning = _earning(found or Estimate(profit, np.empty(0)), cash)
        trusting = economics.kind == "response" and economics.success_rate == 1
        proviso = ", assuming that nobody responds uncontacted" * trusting
        if outcome.depth in (0, 1):
            return Answer(f"{self._action()}, for {earning}{proviso}. That needs no model.")
        instead = (
            f"{other.removeprefix('a profit of ') if profit >= 0 else other} for {self._blindly(against)}"
        )
        text = f"{self._action()}, for {earning}, against {instead}{proviso}."
        if profit < blind[best]:
            return Answer(f"{text} On these rows that is worse than {self._blindly(best)}.", "warning")
        plain = tried(policy, self.rows, best, blind=True).profit if found else None
        if found and plain and (found - plain).interval[0] <= 0:
            return Answer(f"{text} Its lead over {self._blindly(best)} could be chance.")
        return Answer(text, "good")

    def _blindly(self, depth: float) -> str:
        if self.policy.approves:
            return "approving nobody" if depth else "approving everyone"
        most = f"the {depth * self.policy.population:,.0f} that the limits allow at random"
        return f"{self.terms.acting} {'everyone' if depth == 1 else most if depth else 'nobody'}"


def _earning(found: Estimate, cash: Callable[[float], str]) -> str:
    """In words, since a minus sign is easily lost at the end of a line."""
    if found.value >= 0:
        return f"a profit of {with_span(found, cash)}"
    return f"a loss of {with_span(Estimate(-found.value, -found.resampled), cash)}"


def criteria_section(checks: Sequence[Check], currency: str, terms: Terms) -> Section:
    rows = [
        (
            check.criterion.describe(currency, terms),
            check.measured and with_span(check.measured, partial(_spell, check, currency)),
            _MARKS[check.verdict] + check.verdict.capitalize(),
        )
        for check in checks
    ]
    grid = Grid([Heading("Success criterion"), Heading("Measured (95% interval)"), Heading("Verdict")], rows)
    return Section("Success criteria", [grid] if rows else [])


def _spell(check: Check, currency: str, value: float) -> str:
    return METRICS[check.criterion.metric].spell(value, currency)
