"""Data preparation: the recipe's decisions, each under the task that it serves."""

from collections import defaultdict
from collections.abc import Collection

from dm_lib.core.errors import UserError
from dm_lib.core.words import count, listing
from dm_lib.prepare.step import Group, Step
from dm_lib.prepare.table_step import TableStep
from dm_lib.project.phases.data import NO_DATA, NO_TARGET, main_table
from dm_lib.project.phases.privacy import compares, filter_text, private_columns, without_example
from dm_lib.project.project import Project
from dm_lib.report.preparation import (
    Decision,
    decisions_grid,
    effect_text,
    finishing_note,
    layout_text,
    recipe_answer,
    roles_grid,
    table_effect_text,
)
from dm_lib.report.section import Answer, Block, Text, missing

_NO_RECIPE = missing("the recipe", "Accept the suggested one on the Preparation page, or edit it.")


def select(project: Project) -> list[Block]:
    if not (project.data.design and project.preparation.recipe) or project.preparation.suggesting:
        return [_NO_RECIPE if project.data.design else NO_TARGET]
    design, by_role = project.data.design.body, defaultdict(list)
    for name, role in project.preparation.roles(design.name).items():
        by_role[role].append(name)
    offered = count(len(by_role.get("input", ())), "column")
    whom = f"Every row of “{design.name}” is eligible."
    if population := design.population:
        test = filter_text(project, design.name, population)
        whom = f"The population is the rows {test}, which leaves out {design.counts.ineligible:,}."
    blocks: list[Block] = [Answer(f"Models may draw on {offered}. {whom}")]
    if stale := project.preparation.stale:
        blocks.append(Answer(f"{stale} Confirm it on the Preparation page.", "warning"))
    return [*blocks, roles_grid(by_role), *_steps(project, "Select rows", "Select columns")]


def clean(project: Project) -> list[Block]:
    return _task(project, "Clean", "cleaning")


def construct(project: Project) -> list[Block]:
    return _task(project, "Construct", "constructing")


def integrate(project: Project) -> list[Block]:
    if not (table := main_table(project)):
        return [NO_DATA]
    source, design = project.tables.source(table).body, project.data.design_of(table)
    unit = project.business.brief.goal.unit.strip().rstrip(".")
    size = f"“{table}” has {count(source.table.rows, 'row')}"
    size += f", identified by “{design.key}”." if design and design.key else "."
    size += f" One row is: {unit}." if unit else ""
    if not source.build:
        return [Answer(f"One table is used as it was imported, with nothing merged. {size}")]
    blocks: list[Block] = [
        Answer(f"The data is built from {listing(project.building.imported(source))}. {size}")
    ]
    private = private_columns(project, *project.tables.sources)
    for name, built in reversed(project.building.lineage(source).by_name.items()):
        if built.dataset and built.dataset.steps:
            decisions = [
                Decision(_described(step, private), step.reason, without_example(table_effect_text(effect)))
                for step, effect in zip(built.dataset.steps, built.effects, strict=True)
                if step.enabled
            ]
            blocks.append(decisions_grid(decisions, f"From “{built.dataset.base}” to “{name}”"))
    return blocks


def format_data(project: Project) -> list[Block]:
    preparation, design = project.preparation, project.data.design
    if not (design and preparation.recipe) or preparation.suggesting:
        return [_NO_RECIPE if design else NO_TARGET]
    preview = preparation.preview(preparation.steps)
    blocks: list[Block] = [Answer(recipe_answer(preview, ()))]
    if note := finishing_note(preview):
        blocks.append(Text(note.text))
    return [*blocks, Text(layout_text(preparation.recipe.body.layout))]


def _task(project: Project, group: Group, doing: str) -> list[Block]:
    if not project.data.design or project.preparation.suggesting:
        return [_NO_RECIPE if project.data.design else NO_TARGET]
    steps = sum(step.enabled and step.group == group for step in project.preparation.steps)
    answer = Answer(f"The recipe has {count(steps, f'{doing} step') if steps else f'no {doing} step'}.")
    return [answer, *_steps(project, group)]


def _steps(project: Project, *groups: Group) -> list[Block]:
    """What these steps do and why. What they learned is left out, since it quotes values."""
    steps, design = project.preparation.steps, project.data.require_design().body
    places = [n for n, step in enumerate(steps) if step.enabled and step.group in groups]
    if not places:
        return []
    try:
        previews = project.preparation.preview(steps).steps
        effects = {n: effect_text(previews[n]) for n in places}
        note = f"Effects are measured on {count(previews[0].rows_before, 'training row')}."
    except UserError:
        effects, note = {}, "The recipe cannot be fitted as it stands. The Preparation page says why."
    private = private_columns(project, design.name)
    decisions = [Decision(_described(steps[n], private), steps[n].reason, effects.get(n, "")) for n in places]
    return [decisions_grid(decisions), Text(note, quiet=True)]


def _described(step: Step | TableStep, private: Collection[str]) -> str:
    return f"{step.title}, by a formula on identifying values" if compares(step, private) else step.describe()
