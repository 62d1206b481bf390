"""What the economics imply before there is a model."""

from dataclasses import replace
from functools import lru_cache

from dm_lib.core.db import connect
from dm_lib.core.table import OUTCOME, Relation
from dm_lib.evaluate.prospects import prospects
from dm_lib.evaluate.ranking import Ranking, ranking_of
from dm_lib.evaluate.terms import RESPONSE, TERMS, Terms, about
from dm_lib.learn.split import row_weight
from dm_lib.model.task import ManyClasses
from dm_lib.project.project import Project
from dm_lib.report.section import Answer, Section, Text
from dm_lib.report.stakes import TITLE, amount_break_even, amount_stakes


def terms(project: Project) -> Terms:
    """The words for the project's kind of decision, and for its target once it has one."""
    economics, design = project.business.brief.economics, project.data.design
    words = TERMS[economics.kind] if economics else RESPONSE
    return about(words, design.body.task) if design else words


def break_even(project: Project) -> Answer:
    from dm_lib.report.business import break_even_answer  # Altair is slow to import

    economics, design = project.business.brief.economics, project.data.design
    task = design.body.task if design else None
    if not economics:
        wanted = "what a contact costs and earns"
        if task and not task.classes:
            return Answer(
                f"Say what the project is for, and {wanted} if predictions will pick whom to contact."
            )
        return Answer(
            f"Say what the project is for, and {wanted}." + " You can load data first." * (not task)
        )
    if task and not task.classes:
        return amount_break_even(economics, task.target)
    answer = break_even_answer(economics, project.data.average_value(economics))
    if isinstance(task, ManyClasses):
        return replace(answer, text=f"{answer.text} What counts is “{task.target}” being “{task.positive}”.")
    return answer


def cost_benefit(project: Project) -> Section:
    from dm_lib.report.business import cost_benefit_section

    economics, entry = project.business.brief.economics, project.data.design
    if not (economics and entry):
        return Section(TITLE, [Text("It appears once the economics and the target are set.")])
    design = entry.body
    population = economics.population or design.counts.population
    if not design.task.classes:
        sample = project.data.sample(design)
        perfect = _by_amount(sample, row_weight(sample, design.settings))
        return amount_stakes(
            economics, design.task, perfect, population, design.sample.rows < design.counts.training
        )
    rate, value = project.data.study(design).mean, project.data.average_value(economics)
    return cost_benefit_section(economics, prospects(economics, population, rate or 0, value or 0))


@lru_cache(maxsize=8)
def _by_amount(rows: Relation, weight: str) -> Ranking:
    with connect() as db:
        amount, weights = db.arrays(f"SELECT {OUTCOME}, ({weight})::DOUBLE FROM {rows.sql}")
    return ranking_of(amount, amount, weights, amounts=True)
