from datetime import date

import pytest

from dm_lib.core.errors import UserError
from dm_lib.plan.brief import Brief, Objectives, Risk
from dm_lib.plan.schedule import PlanStep, schedule
from dm_lib.plan.templates import TEMPLATES, template, with_template
from dm_lib.report.business import plan_section

STEPS = [
    PlanStep("Ship", 1, "long; SHORT"),
    PlanStep("Start", 2),
    PlanStep("Long", 5, "Start"),
    PlanStep("Short", 1, "Start"),
]


def test_steps_start_as_early_as_they_can():
    slots = [(slot.start, slot.end, slot.critical) for slot in schedule(STEPS)]
    assert slots == [(7, 8, True), (0, 2, True), (2, 7, True), (2, 3, False)]


def test_the_plan_skips_weekends():
    saturday = date(2026, 1, 3)
    assert (
        plan_section(schedule(STEPS), saturday)
        .blocks[0]
        .text.endswith("8 working days, and ends on 14 January 2026.")
    )


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ((PlanStep("A", 1, "B"), PlanStep("B", 1, "A")), "circle"),
        ((PlanStep("Model", 1), PlanStep("B", 1, "Modle")), "Did you mean “Model”"),
        ((PlanStep("A"), PlanStep("a")), "Two steps"),
    ],
)
def test_an_impossible_plan_is_refused(steps, cause):
    with pytest.raises(UserError, match=cause):
        Brief(steps=steps)


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_fills_the_gaps_and_keeps_what_was_written(name):
    own = Brief(objectives=Objectives(objective="Mine"), risks=(Risk("Mine too"),))
    brief = with_template(with_template(own, "Churn"), name)
    assert (brief.objectives.objective, brief.risks, brief.economics) == ("Mine", own.risks, None)
    assert brief.objectives.background == template(name).objectives.background
    assert brief.steps and brief.criteria == template(name).criteria
