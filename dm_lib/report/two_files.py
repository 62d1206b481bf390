"""The section on the drift between two files."""

from collections.abc import Sequence

from dm_lib.core.words import count, listing, series
from dm_lib.monitor.comparison import Comparison
from dm_lib.monitor.drift import MATERIAL_PSI, ColumnDrift
from dm_lib.report.joint import link_grid
from dm_lib.report.section import Answer, Block, Grid, Heading, Section, Text, Tone


def comparison_section(found: Comparison) -> Section:
    """The verdict, the columns with the worst first, and what was not tested."""
    tone: Tone = "bad" if found.needs_action else "good" if found.level == "fine" else "warning"
    blocks: list[Block] = [Answer(f"{found.level.capitalize()}. {found.sentence}", tone), _column_grid(found)]
    if (joint := found.drift.joint) and joint.links:
        blocks.append(link_grid(joint, "Reference", "Current"))
    notes = []
    if found.untested:
        notes.append(
            f"Not tested: {series((f'“{n}” ({why})' for n, why in found.untested.items()), most=20)}."
        )
    if found.extra:
        notes.append(f"Only in the current file: {listing(found.extra, most=20)}.")
    if found.needs_action:
        notes.append("Leave out any column that is meant to differ with --exclude.")
    title = f"Drift: {count(found.drift.rows, 'row')} against {found.reference.rows:,}"
    return Section(title, [*blocks, Text("\n".join(notes), quiet=True)])


def _column_grid(found: Comparison) -> Grid:
    def status(column: ColumnDrift) -> str:
        if column.name in found.faults:
            return "Feed fault"
        quiet = "Too few rows" if found.too_small else "Stable"
        return "Severe drift" if column.severe else "Drifted" if column.changed else quiet

    def change(column: ColumnDrift) -> str:
        return column.change or "within chance for so few rows" * (column.psi >= MATERIAL_PSI)

    rows: list[Sequence[object]] = [(name, "Absent", None, "") for name in found.drift.absent]
    rows += [(column.name, status(column), column.psi, change(column)) for column in found.columns]
    return Grid(
        [Heading("Column"), Heading("Status"), Heading("PSI", "decimal"), Heading("What changed")], rows
    )
