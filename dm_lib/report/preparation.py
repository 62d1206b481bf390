"""What a recipe's steps learned, and what they did to the training rows."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import altair as alt

from dm_lib.core.words import count, listing, series
from dm_lib.prepare.dataset import Effect
from dm_lib.prepare.export import Layout
from dm_lib.prepare.preview import Distribution, Preview, StepPreview
from dm_lib.prepare.recipe import FINISHING
from dm_lib.prepare.step import Plot, Sheet
from dm_lib.report.explore import view_section
from dm_lib.report.palette import CONTRAST, MAIN
from dm_lib.report.section import Answer, Block, Chart, Charts, Grid, Heading, Section


class Decision(NamedTuple):
    action: str
    reason: str
    effect: str


def decisions_grid(decisions: Sequence[Decision], title: str = "") -> Grid:
    rows = [each._replace(reason=each.reason or "None given") for each in decisions]
    return Grid([Heading("Step"), Heading("Reason"), Heading("Effect")], rows, title)


def roles_grid(by_role: Mapping[str, Sequence[str]]) -> Grid:
    rows = [(role.capitalize(), len(names), series(names, most=40)) for role, names in by_role.items()]
    return Grid([Heading("Role"), Heading("Columns", "integer"), Heading("Names")], rows)


def layout_text(layout: Layout) -> str:
    columns = f"{listing(layout.first)} first" if layout.first else "its columns in the recipe’s order"
    rows = f"sorted by {listing(layout.sort_by)}" if layout.sort_by else "in their original order"
    direction = ", highest first" if layout.sort_by and layout.descending else ""
    return f"Exported for another tool, the prepared table has {columns}, and its rows {rows}{direction}."


def recipe_answer(preview: Preview, candidates: Sequence[str]) -> str:
    inputs = set(preview.before.column_names)
    left_out = [name for name in candidates if name not in inputs]
    sentence = (
        f"The recipe turns {count(len(inputs), 'column')} into {count(preview.after.num_columns, 'feature')}"
    )
    return f"{sentence}, and leaves out {listing(left_out)}." if left_out else f"{sentence}."


def finishing_note(preview: Preview) -> Answer | None:
    """Which columns the recipe left as text or dates, for the closing steps to turn into numbers."""
    names = [name for step in preview.steps[-len(FINISHING) :] for name in step.fit.learned]
    if not names:
        return None
    return Answer(f"No step turns {listing(names)} into numbers, so that is done automatically at the end.")


def effect_text(step: StepPreview) -> str:
    """The rows and columns that a step affected."""
    before, after = ({column.name for column in side} for side in (step.before, step.after))
    changed = len(step.changed)
    effects = {
        f"gives {step.rows_after:,} training rows from {step.rows_before:,}": step.fit.keep,
        f"changes {count(changed, 'column')} in {step.rows_changed:,} of {step.rows_before:,} rows": step.rows_changed,
        f"adds {count(len(after - before), 'column')}": after - before,
        f"removes {count(len(before - after), 'column')}": before - after,
    }
    return (
        f"{series(text for text, happened in effects.items() if happened) or 'changes nothing'}.".capitalize()
    )


def skipped_text(step: StepPreview) -> str:
    """The named columns that the step could not use, other than those which an earlier step took away."""
    causes = {
        "There is no column {} at this step.": step.unknown,
        "This step cannot use the type of {}.": step.unsuited,
    }
    return " ".join(cause.format(listing(names, last="or")) for cause, names in causes.items() if names)


def table_effect_text(effect: Effect) -> str:
    added = f", adding {listing(effect.added)}" if effect.added else ""
    return " ".join(
        [
            f"Gives {count(effect.rows, 'row')} and {count(len(effect.columns), 'column')}{added}.",
            *effect.notes,
        ]
    )


def learned_section(step: StepPreview) -> Section:
    blocks: list[Block] = [
        _plot(each) if isinstance(each, Plot) else _sheet(each) for each in step.fit.exhibits
    ]
    if step.fit.learned:
        blocks.insert(
            0, Grid([Heading("About"), Heading("What was learned")], list(step.fit.learned.items()))
        )
    return Section("What it learned", blocks)


def distribution_charts(before: Distribution | None, after: Distribution | None) -> Charts | None:
    charts = [
        Chart(f"{side}: {shown[0].column}", block.chart, block.caption)
        for side, shown in (("Before", before), ("After", after))
        if shown
        for block in view_section(*shown).blocks
        if isinstance(block, Chart)
    ]
    return Charts(charts) if charts else None


def _sheet(sheet: Sheet) -> Grid:
    numeric = [any(isinstance(row[n], int | float) for row in sheet.rows) for n in range(len(sheet.headings))]
    headings = [
        Heading(title, "number" if figure else "text")
        for title, figure in zip(sheet.headings, numeric, strict=True)
    ]
    rows = [[round(cell, 9) + 0 if isinstance(cell, float) else cell for cell in row] for row in sheet.rows]
    return Grid(headings, rows, sheet.title)


def _plot(plot: Plot) -> Chart:
    points = [{"x": x, "y": y, "chosen": x == plot.chosen} for x, y in plot.points]
    base = alt.Chart({"values": points}).encode(
        x=alt.X("x:Q", title=plot.x_title, axis={"tickMinStep": 1, "format": ",d"}),
        y=alt.Y("y:Q", title=plot.y_title, scale={"zero": False}),
        tooltip=[
            alt.Tooltip("x:Q", title=plot.x_title),
            alt.Tooltip("y:Q", title=plot.y_title, format=".4~g"),
        ],
    )
    chosen = base.transform_filter("datum.chosen").mark_point(
        color=CONTRAST, size=160, filled=True, opacity=1
    )
    layers = alt.layer(base.mark_line(color=MAIN, point={"color": MAIN}), chosen, height=200)
    return Chart(plot.title, layers, "The large dot is where the step settled." * (plot.chosen is not None))
