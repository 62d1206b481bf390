"""The section on joint drift: links between columns that have changed, and a picture of the clearest."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dm_lib.core.words import count
from dm_lib.monitor.drift import Drift, shortened
from dm_lib.monitor.joint import MAX_LINKS, JointDrift
from dm_lib.report import palette
from dm_lib.report.cells import printable
from dm_lib.report.section import Answer, Block, Chart, Grid, Heading, Section, Text

if TYPE_CHECKING:
    import altair as alt

TITLE = "Joint drift"
CORRELATION_HELP = (
    "The correlation of the two, from −1 to 1, in a sample of rows. Numbers count by their rank. "
    "0 means that one says nothing about the other."
)


def joint_section(drift: Drift, reference_name: str = "training") -> Section:
    """`reference_name` is that of the `Reference` which the batch was held against."""
    if not (joint := drift.joint):
        why = "It takes 50 rows, and two inputs that have not changed on their own."
        return Section(TITLE, [Text(f"The links between inputs were not checked for this batch. {why}")])
    if not joint.links:
        inputs = f"The {count(joint.columns, 'input')} that were compared"
        return Section(TITLE, [Answer(f"{inputs} go together as in {reference_name}.", "good")])
    sides = reference_name[:1].upper() + reference_name[1:], "This batch"
    blocks: list[Block] = [Answer(joint.sentence, "warning"), link_grid(joint, *sides)]
    if len(joint.curve) > 1:
        first, second = (shortened(printable(t.label)) for t in (joint.links[0].first, joint.links[0].second))
        caption = "With no joint drift the two lines would lie together. A flat line means no link."
        blocks.append(Chart(f"“{second}” by “{first}”", _lines(joint, sides, first), caption))
    return Section(TITLE, blocks)


def link_grid(joint: JointDrift, before: str, after: str) -> Grid:
    headings = [Heading("Column"), Heading("With")]
    headings += [Heading(side, "ratio", CORRELATION_HELP) for side in (before, after)]
    rows = [(link.first.label, link.second.label, link.reference, link.current) for link in joint.links]
    which = f"The {MAX_LINKS} correlations that changed most clearly"
    return Grid(headings, rows, which if len(rows) == MAX_LINKS else "Correlations that changed")


def _lines(joint: JointDrift, sides: tuple[str, str], across: str) -> alt.Chart:
    import altair as alt

    from dm_lib.report.charts import marks, tips

    measure = "Mean percentile" if joint.links[0].second.ranked else "Share of rows"
    rows = [
        (point.group, side, value)
        for point in joint.curve
        for side, value in zip(sides, (point.reference, point.current), strict=True)
    ]
    colours = alt.Scale(domain=list(sides), range=[palette.MUTED, palette.MAIN])
    return marks("line", "label label_side share", rows, 200, point=alt.OverlayMarkDef(size=60)).encode(
        alt.X("label:N", title=across, sort=None, axis=alt.Axis(labelAngle=0)),
        alt.Y("share:Q", title=measure, axis=alt.Axis(format="%", tickCount=5)),
        alt.Color("label_side:N", scale=colours, legend=alt.Legend(title=None, orient="top")),
        tooltip=tips(label="Group", label_side="Rows", share=measure),
    )
