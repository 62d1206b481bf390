"""Business understanding, from the brief."""

from datetime import date

from dm_lib.plan.schedule import schedule
from dm_lib.project.phases.data import NO_TARGET
from dm_lib.project.project import Project
from dm_lib.project.sections.business import break_even, cost_benefit
from dm_lib.report.brief import economics_figures, goal_blocks, listed, objectives_blocks, situation_blocks
from dm_lib.report.business import plan_section
from dm_lib.report.section import Answer, Block, missing


def objectives(project: Project) -> list[Block]:
    return objectives_blocks(project.business.brief)


def situation(project: Project) -> list[Block]:
    brief = project.business.brief
    if not brief.economics:
        absent = missing("the cost-benefit analysis", "State the costs and the value on the Business page.")
        return [absent, *situation_blocks(brief)]
    analysis = cost_benefit(project).blocks
    return [
        break_even(project),
        economics_figures(brief.economics),
        *analysis,
        *situation_blocks(brief),
    ]


def goals(project: Project) -> list[Block]:
    design = project.data.design
    task = Answer(f"The task is to predict {design.body.task.describe()}.") if design else NO_TARGET
    return [task, *goal_blocks(project.business.brief)]


def plan(project: Project) -> list[Block]:
    brief = project.business.brief
    if not brief.steps:
        return [missing("the project plan", "Add its steps on the Business page, or start from a template.")]
    return [
        *plan_section(schedule(brief.steps), brief.start or date.today()).blocks,
        listed(brief.steps, "Steps"),
    ]
