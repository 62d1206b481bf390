"""What the economics imply before there is a model."""

from dm_lib.evaluate.prospects import prospects
from dm_lib.project.project import Project
from dm_lib.report.section import Answer, Section, Text


def break_even(project: Project) -> Answer:
    from dm_lib.report.business import break_even_answer  # Altair is slow to import

    if not (economics := project.business.brief.economics):
        return Answer(
            "Say what the project is for, and what a contact costs and earns. You can load data first."
        )
    return break_even_answer(economics, project.data.average_value(economics))


def cost_benefit(project: Project) -> Section:
    from dm_lib.report.business import cost_benefit_section

    economics, design = project.business.brief.economics, project.data.design
    if not (economics and design and (value := project.data.average_value(economics)) is not None):
        return Section(
            "Cost-benefit analysis", [Text("It appears once the economics and the target are set.")]
        )
    counts = design.body.counts
    population, rate = economics.population or counts.labelled, counts.training_positives / counts.training
    return cost_benefit_section(economics, prospects(economics, population, rate, value))
