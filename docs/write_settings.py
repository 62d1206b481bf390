"""Write settings.md from the registries: `python docs/write_settings.py`."""

from pathlib import Path
from typing import get_args

from dm_lib.core.params import declared
from dm_lib.learn.registry import TECHNIQUES
from dm_lib.prepare.registry import STEPS
from dm_lib.prepare.step import Group
from dm_lib.prepare.tables.registry import TABLE_STEPS
from dm_lib.project.goals.registry import KEYS, goal_of

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

Each step and learner, with the `type` and the keys that a [recipe file](preparation.md#recipe-files) uses. \
Every step also takes `reason` and `enabled`. Shares run from 0 to 1.

`docs/write_settings.py` writes this page from the code."""
GOALS = """## Goals

Each key is an option of [`dm mine`](goals.md), with hyphens for underscores. Columns that are not given are \
suggested from the table."""


def row(field):
    param, default = field.param, field.default
    values = ", ".join(f"`{choice}`" for choice in field.choices)
    if param.low is not None and param.high is not None:
        values = f"{param.low:,.10g} to {param.high:,.10g}"
    meaning = " ".join(filter(None, [f"{param.label}.", param.help, values and f"({values})"]))
    shown = list(default) if isinstance(default, tuple) else default
    shown = "" if shown in (None, "", []) else f"`{str(shown).lower() if field.type is bool else shown}`"
    return f"| `{field.name}` | {meaning.replace('|', r'&#124;')} | {shown} |"


def entry(kind):
    rows = [row(field) for field in declared(kind) if field.name != "reason"]
    return table(f"### {kind.title}\n\n`type: {kind.__struct_config__.tag}`. {kind.purpose}\n", rows)


def goal_entry(goal):
    rows = [row(field) for kind in (goal.setup, goal.method) for field in declared(kind)]
    return table(f"### {goal.title}\n\n`dm mine {goal.key}`. {goal.question}\n", rows)


def table(heading, rows):
    return "\n".join([heading, "| Key | Meaning | Default |", "|---|---|---|", *rows])


def page():
    groups = {group: [kind for kind in STEPS if kind.group == group] for group in get_args(Group)}
    groups = {"Table steps": TABLE_STEPS, **groups, "Learners": TECHNIQUES.values()}
    parts = [part for title, kinds in groups.items() for part in (f"## {title}", *map(entry, kinds))]
    return "\n\n".join([INTRODUCTION, *parts, GOALS, *(goal_entry(goal_of(key)) for key in KEYS)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
