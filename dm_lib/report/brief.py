"""The business brief as it reads in a report."""

from collections.abc import Sequence

from dm_lib.core.params import Settings, declared
from dm_lib.core.words import money, percent, series
from dm_lib.evaluate.criteria import Criterion
from dm_lib.evaluate.economics import Economics
from dm_lib.plan.brief import CHECKLIST, Brief
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Text, missing

Parts = dict[str, Block | None]


def objectives_blocks(brief: Brief) -> list[Block]:
    objective, background = brief.objectives.objective.strip(), brief.objectives.background.strip()
    parts: Parts = {
        "objective": Answer(objective) if objective else None,
        "background": Text(background) if background else None,
        "success criteria": _criteria(brief.criteria, "Business success criteria", brief.currency),
    }
    return _stated(parts)


def situation_blocks(brief: Brief) -> list[Block]:
    parts: Parts = {
        "resources, constraints and assumptions": _form(brief.situation, "Situation"),
        "risks": listed(brief.risks, "Risks") if brief.risks else None,
        "glossary": listed(brief.glossary, "Glossary") if brief.glossary else None,
    }
    return _stated(parts)


def goal_blocks(brief: Brief) -> list[Block]:
    checks = [(text, "Yes" if code in brief.checked else "Not yet") for code, text in CHECKLIST.items()]
    parts: Parts = {
        "goal": _form(brief.goal, "Goal"),
        "technical success criteria": _criteria(
            brief.technical_criteria, "Technical success criteria", brief.currency
        ),
        "checklist": Grid([Heading("Is the problem defined?"), Heading("Confirmed")], checks)
        if brief.checked
        else None,
    }
    return _stated(parts)


def _stated(parts: Parts) -> list[Block]:
    """The parts that are there, then one line for all that are not."""
    blocks = [block for block in parts.values() if block]
    absent = series(f"the {name}" for name, block in parts.items() if not block)
    return [*blocks, missing(absent, "Fill that in on the Business page.")] if absent else blocks


def economics_figures(economics: Economics) -> Figures:
    """The amounts that count for this kind of decision. Rare ones appear only if they were set."""
    figures = []
    for field in declared(Economics):
        param, value = field.param, getattr(economics, field.name)
        counts = not param.when or economics.kind in param.when[1:]
        if counts and field.type in (int, float) and not (param.advanced and value == field.default):
            text = (
                percent(value)
                if param.share
                else f"{value:,}"
                if field.type is int
                else money(value, economics.currency)
            )
            by_row = economics.value_column and field.name == economics.value_field
            figures.append(Figure(param.label, f"“{economics.value_column}”" if by_row else text, param.help))
    return Figures(figures)


def listed(records: Sequence[Settings], title: str) -> Grid:
    """A row for each record, under the labels of its form. Columns that nobody filled in are left out."""
    fields = [f for f in declared(type(records[0])) if any(getattr(each, f.name) for each in records)]
    headings = [Heading(f.param.label, "integer" if f.type is int else "text") for f in fields]
    return Grid(headings, [[getattr(each, f.name) for f in fields] for each in records], title)


def _form(answers: Settings, title: str) -> Grid | None:
    rows = [(field.param.label, getattr(answers, field.name).strip()) for field in declared(type(answers))]
    grid = Grid([Heading(title), Heading("")], [(label, text or "Not stated") for label, text in rows])
    return grid if any(text for _, text in rows) else None


def _criteria(criteria: Sequence[Criterion], title: str, currency: str) -> Grid | None:
    return Grid([Heading(title)], [[each.describe(currency)] for each in criteria]) if criteria else None
