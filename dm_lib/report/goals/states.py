"""How columns were cut into states."""

from collections.abc import Sequence

from dm_lib.core.words import series
from dm_lib.discover.states import Variable
from dm_lib.report.section import Grid, Heading


def states_grid(variables: Sequence[Variable], missing: Sequence[float] = ()) -> Grid:
    headings = [Heading("Column"), Heading("Taken as"), Heading("States"), Heading("Missing", "percent")]
    rows = [
        (v.name, "Ranges" if v.cuts else "Values", series(v.states, most=8), *missing[n : n + 1])
        for n, v in enumerate(variables)
    ]
    return Grid(headings[: len(rows[0])], rows, "Each column’s states")
