"""The cost-benefit analysis and the project plan."""

from datetime import date
from functools import partial

import altair as alt
import numpy as np

from dm_lib.core.words import count, money, percent
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.prospects import Prospects
from dm_lib.evaluate.terms import TERMS
from dm_lib.plan.schedule import Slot
from dm_lib.report.palette import CONTRAST, MAIN
from dm_lib.report.section import Answer, Chart, Grid, Heading, Section, Text


def break_even_answer(economics: Economics, value: float | None) -> Answer:
    """`value` is the average of the value column, if there is one; that is known only once there is data."""
    if not economics.value_column:
        value = economics.usual_value
    if value is None:
        return Answer(f"The break-even rate follows from “{economics.value_column}” once a target is chosen.")
    facts, pays, never = _stakes(economics, value)
    rate = economics.break_even(value)
    if rate is None or rate > 1:
        return Answer(f"{facts}, so {never}.", "bad")
    return Answer(f"{facts}, so {pays.format(percent(rate, 2 if rate < 0.01 else 1))}.")


def _stakes(economics: Economics, value: float) -> tuple[str, str, str]:
    """The facts, what follows with a field for the break-even rate, and what follows if there is none."""
    cash = partial(money, currency=economics.currency)
    wasted, earned = (float(economics.payoffs.gain(chance, value)) for chance in (0, 1))
    match economics.kind:
        case "response":
            brings = cash(value * economics.success_rate)
            facts = f"A contact costs {cash(economics.cost)} and a responder brings {brings}"
            return facts, "contact pays wherever more than {} respond", "no contact can pay for itself"
        case "churn":
            facts = f"An offer to a stayer costs {cash(-wasted)} and one to a leaver nets {cash(earned)}"
            return facts, "offers pay wherever more than {} would leave", "no offer can pay for itself"
        case "credit risk":
            facts = f"A good account earns {cash(economics.margin)} and a bad one loses {cash(value)}"
            return facts, "approval pays wherever under {} go bad", "there is nothing to decide"
        case "cost matrix":
            facts = f"Acting adds {cash(earned)} for a positive and {cash(wasted)} for a negative"
            return (
                facts,
                "it pays wherever more than {} are positive",
                "acting on likely positives cannot pay",
            )


def cost_benefit_section(economics: Economics, prospects: Prospects) -> Section:
    """What is at stake before any model: the profit without one, and the most that one could add."""
    terms, cash = TERMS[economics.kind], partial(money, currency=economics.currency)
    headings = [Heading("Approach"), Heading(terms.acted, "integer"), Heading(terms.gain, "integer")]
    headings += [*[Heading("Cost"), Heading("Benefit")] * economics.spends, Heading("Profit")]
    rows = []
    for name, plan in prospects.plans.items():
        amounts = [*[plan.cost, plan.profit + plan.cost] * economics.spends, plan.profit]
        rows.append([name, round(plan.contacts), round(plan.responders), *map(cash, amounts)])
    basis = (
        f"For a population of {prospects.population:,} with a {terms.rate.lower()} of {percent(prospects.rate)}. "
        f"A model can add {cash(prospects.at_stake)} at most, over the best plan without one."
    )
    return Section("Cost-benefit analysis", [Grid(headings, rows), Text(basis, quiet=True)])


def plan_section(slots: list[Slot], start: date) -> Section:
    """A Gantt chart in working days, Monday to Friday."""
    if not slots:
        return Section("Project plan", [Text("Add steps, or start from a template, to see the Gantt chart.")])

    def day(offset: int) -> date:
        return date.fromisoformat(str(np.busday_offset(start, offset, roll="forward")))

    bars = [
        {
            "step": slot.step.name,
            "start": f"{day(slot.start)}T00:00",
            "end": f"{day(slot.end - 1)}T23:59",
            "days": slot.step.days,
            "path": "Delays the end if late" if slot.critical else "Has slack",
        }
        for slot in sorted(slots, key=lambda slot: slot.start)
    ]
    paths = alt.Scale(domain=["Delays the end if late", "Has slack"], range=[MAIN, CONTRAST])
    chart = (
        alt.Chart({"values": bars}, height=alt.Step(30))
        .mark_bar(cornerRadius=3)
        .encode(
            x=alt.X("start:T", title="Date", axis={"format": "%d %b", "grid": True, "tickCount": 8}),
            x2="end:T",
            y=alt.Y("step:N", sort=None, title=None, axis={"labelLimit": 260}),
            color=alt.Color("path:N", scale=paths, title=None, legend={"orient": "bottom"}),
            tooltip=[
                alt.Tooltip("step:N", title="Step"),
                alt.Tooltip("start:T", title="From"),
                alt.Tooltip("end:T", title="To"),
                alt.Tooltip("days:Q", title="Working days"),
            ],
        )
    )
    days = max(slot.end for slot in slots)
    last = day(days - 1)
    answer = Answer(f"The plan takes {count(days, 'working day')}, and ends on {last.day} {last:%B %Y}.")
    return Section("Project plan", [answer, Chart("Gantt chart", chart)])
