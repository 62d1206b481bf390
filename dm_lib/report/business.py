"""The cost-benefit analysis and the project plan."""

from datetime import date

import altair as alt
import numpy as np

from dm_lib.core.words import count, money, percent
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.prospects import Prospects
from dm_lib.plan.schedule import Slot
from dm_lib.report.palette import CONTRAST, MAIN
from dm_lib.report.section import Answer, Chart, Grid, Heading, Section, Text


def break_even_answer(economics: Economics, value: float | None) -> Answer:
    """`value` is that of an average response, which a value column gives only once there is data."""
    if value is None:
        return Answer(f"The break-even rate follows from “{economics.value_column}” once a target is chosen.")
    rate = economics.break_even(value)
    cost, earned = (
        money(amount, economics.currency) for amount in (economics.cost, value * economics.success_rate)
    )
    facts = f"A contact costs {cost} and a responder brings {earned}"
    if rate is None or rate > 1:
        return Answer(f"{facts}, so no contact can pay for itself.", "bad")
    return Answer(
        f"{facts}, so contact pays wherever more than {percent(rate, 2 if rate < 0.01 else 1)} respond."
    )


def cost_benefit_section(economics: Economics, prospects: Prospects) -> Section:
    """What is at stake before any model: the profit without one, and the most that one could add."""
    rows = [
        [name, round(plan.contacts), round(plan.responders)]
        + [money(amount, economics.currency) for amount in (plan.cost, plan.benefit, plan.profit)]
        for name, plan in prospects.plans.items()
    ]
    headings = [Heading("Approach"), Heading("Contacts", "integer"), Heading("Responders", "integer")]
    headings += [Heading("Cost"), Heading("Benefit"), Heading("Profit")]
    basis = (
        f"For a population of {prospects.population:,} that responds at {percent(prospects.rate)}. "
        f"A model can add {money(prospects.at_stake, economics.currency)} at most, over the best plan without one."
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
