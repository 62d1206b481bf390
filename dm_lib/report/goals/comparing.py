"""How columns are put on one scale, for the goals that compare rows with one another."""

from collections.abc import Callable

from dm_lib.core.words import count
from dm_lib.discover.axes import Amount, Category
from dm_lib.discover.space import Prepared
from dm_lib.report.section import Answer, Grid, Heading, Section, Text


def preparation_section(prepared: Prepared, treatment: Callable[[Category], str], note: str) -> Section:
    """`treatment` and `note` say what is particular to the goal."""
    space = prepared.space
    kinds = [count(len(space.amounts), "number"), count(len(space.categories), "category", "categories")]
    used = " and ".join(kind for kind in kinds if not kind.startswith("0"))
    rows = [
        *((a.column.name, _scaling(a), gaps) for a, gaps in zip(space.amounts, prepared.gaps, strict=True)),
        *((c.column.name, treatment(c), float(c.shares[-1])) for c in space.categories),
        *((each.column, f"Not used, since {each.reason}", None) for each in prepared.unused),
    ]
    sampled = f" Scales come from a sample of {count(prepared.sampled, 'row')}." * (
        prepared.sampled < prepared.rows
    )
    gaps = (
        "A missing number takes the value that the rest of its row suggests; a missing category is a level."
    )
    return Section(
        "Putting columns on one scale",
        [
            Answer(f"{count(prepared.rows, 'row')} will be compared by {used}, each on the same scale."),
            Grid([Heading("Column"), Heading("Treatment"), Heading("Missing", "percent")], rows),
            Text(f"{note} {gaps}{sampled}", quiet=True),
        ],
    )


def _scaling(amount: Amount) -> str:
    return "Logarithm, for its long tail; then standardised" if amount.bend else "Standardised"
