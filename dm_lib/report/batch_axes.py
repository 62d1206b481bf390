"""What the charts of batches share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dm_lib.core.table import unique_names
from dm_lib.monitor.drift import shortened

if TYPE_CHECKING:
    import altair as alt

NAMED_BATCHES = 20


def axis_labels(names: Sequence[str]) -> list[str]:
    """Names that stay apart on an axis, which would merge equal ones."""
    return unique_names([shortened(name) for name in names], taken=())


def data(rows: Sequence[dict[str, Any]]) -> alt.Chart:
    import altair as alt

    return alt.Chart({"values": list(rows)})


def batch_axis(names: Sequence[str], most: int = NAMED_BATCHES) -> alt.X:
    import altair as alt

    step = -(-len(names) // most)
    tilted = sum(len(name) + 2 for name in names[::-step]) > 5 * most
    axis = alt.Axis(
        values=list(names[::-step]),
        labelAngle=-35 if tilted else 0,
        labelLimit=140,
        labelOverlap=False,
        labelFlush=False,
    )
    return alt.X("batch:N", title="Batch", scale=alt.Scale(domain=list(names)), axis=axis)


def legend(field: str, colours: Mapping[str, str]) -> alt.Color:
    import altair as alt

    scale = alt.Scale(domain=list(colours), range=list(colours.values()))
    return alt.Color(f"{field}:N", scale=scale, legend=alt.Legend(title=None, orient="top"))
