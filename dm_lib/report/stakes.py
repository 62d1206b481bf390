"""What is at stake before any model, where the target is an amount and so is its own value."""

from functools import partial

from dm_lib.core.words import money, number, percent
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.policy import choose_policy, judge_policy
from dm_lib.evaluate.ranking import Ranking
from dm_lib.evaluate.terms import TERMS
from dm_lib.model.task import Task
from dm_lib.report.section import Answer, Grid, Heading, Section, Text

TITLE = "Cost-benefit analysis"


def amount_break_even(economics: Economics, target: str) -> Answer:
    pays, acting = economics.payoffs, TERMS[economics.kind].acting
    cost = pays.left_other - pays.acted_other
    share = (pays.acted_share - pays.left_share) * economics.amount_margin
    price = money(cost, economics.currency)
    facts = f"{acting.capitalize()} a row costs {price} and gains {percent(share)} of its “{target}”"
    if share <= 0:
        return Answer(f"{facts}, so it can never pay for itself.", "bad")
    return Answer(f"{facts}, so it pays wherever that is over {number(cost / share)}.")


def amount_stakes(
    economics: Economics, task: Task, perfect: Ranking, population: int, sampled: bool
) -> Section:
    """`perfect` ranks the training rows, or a sample of them, by their own amounts."""
    terms, cash = TERMS[economics.kind], partial(money, currency=economics.currency)
    policy = choose_policy(perfect, economics, population)
    plans = {
        terms.nobody: judge_policy(policy, perfect, 0),
        terms.blindly(policy.deepest): judge_policy(policy, perfect.shuffled, policy.deepest),
        f"{terms.act} only those who pay off (a perfect model)": judge_policy(policy, perfect),
    }
    *without, best = (plan.profit or 0 for plan in plans.values())
    headings = [
        Heading("Approach"),
        Heading(terms.acted, "integer"),
        Heading(f"Their total {task.target}", "number"),
        Heading("Profit"),
    ]
    rows = [[name, round(p.contacts), p.responders, cash(p.profit or 0)] for name, p in plans.items()]
    basis = (
        f"For a population of {population:,} whose “{task.target}” averages {number(perfect.rate)}"
        f"{', judging by a sample' * sampled}. "
        f"A model can add {cash(max(0, best - max(without)))} at most, over the best plan without one."
    )
    return Section(TITLE, [Grid(headings, rows), Text(basis, quiet=True)])
