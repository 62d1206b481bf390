"""The business brief as it reads in a report."""

from collections.abc import Sequence

from msgspec import structs

from dm_lib.core.params import Settings, declared
from dm_lib.core.words import money, percent
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.plan.brief import CHECKLIST, Brief
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Text, missing

_STATE_IT = "Fill that in on the Business page."


def objectives_blocks(brief: Brief) -> list[Block]:
    objective, background = brief.objectives.objective.strip(), brief.objectives.background.strip()
    return [
        Answer(objective) if objective else missing("the objective", _STATE_IT),
        Text(background) if background else missing("the background", _STATE_IT),
        _criteria(brief.criteria, "Business success criteria", brief.currency),
    ]


def situation_blocks(brief: Brief) -> list[Block]:
    return [
        *_form(brief.situation, "Situation"),
        listed(brief.risks, "Risks"),
        listed(brief.glossary, "Glossary"),
    ]


def goal_blocks(brief: Brief, task: str | None) -> list[Block]:
    """`task` says what is predicted, once a target is chosen."""
    checks = [(text, "Yes" if code in brief.checked else "Not yet") for code, text in CHECKLIST.items()]
    return [
        Answer(task) if task else missing("the target", "Choose it on the Data page."),
        *_form(brief.goal, "Goal"),
        _criteria(brief.technical_criteria, "Technical success criteria", brief.currency),
        Grid([Heading("Check"), Heading("Confirmed")], checks, "Is the problem defined?"),
    ]


def economics_figures(economics: Economics) -> Figures:
    def spelled(amount: float) -> str:
        return money(amount, economics.currency)

    value = f"“{economics.value_column}”" if economics.value_column else spelled(economics.value)
    facts = {
        "cost": spelled(economics.cost),
        "value": value,
        "success_rate": percent(economics.success_rate),
        "fixed_cost": spelled(economics.fixed_cost) if economics.fixed_cost else None,
        "budget": None if economics.budget is None else spelled(economics.budget),
        "capacity": None if economics.capacity is None else f"{economics.capacity:,}",
    }
    params = {field.name: field.param for field in declared(Economics)}
    return Figures(
        [Figure(params[name].label, text, params[name].help) for name, text in facts.items() if text]
    )


def listed(records: Sequence[Settings], title: str) -> Block:
    """A row for each record, under the labels of its form. Columns that nobody filled in are left out."""
    if not records:
        return missing(f"the {title.lower()}", _STATE_IT)
    fields = [f for f in declared(type(records[0])) if any(getattr(each, f.name) for each in records)]
    headings = [Heading(f.param.label, "integer" if f.type is int else "text") for f in fields]
    return Grid(headings, [[getattr(each, f.name) for f in fields] for each in records], title)


def _form(answers: Settings, title: str) -> list[Block]:
    values = structs.asdict(answers)
    rows = [(field.param.label, values[field.name].strip()) for field in declared(type(answers))]
    if not any(text for _, text in rows):
        return [missing(f"the {title.lower()}", _STATE_IT)]
    return [Grid([Heading(title), Heading("")], [(label, text or "Not stated") for label, text in rows])]


def _criteria(criteria: Sequence[Criterion], title: str, currency: str) -> Block:
    if not criteria:
        return missing(f"the {title.lower()}", _STATE_IT)
    return Grid([Heading(title)], [[criterion.describe(currency)] for criterion in criteria])
