"""The text of a cell, for every writer of sections."""

from collections.abc import Sequence
from numbers import Real

from dm_lib.core.words import number, percent
from dm_lib.report.section import Style

_BLOCKS = " ▁▂▃▄▅▆▇█"


def cell_text(value: object, style: Style) -> str:
    """Plain text. None and NaN are blank, and words in a column of numbers stay as they are."""
    if value is None or value != value:
        return ""
    if style == "spark" and isinstance(value, Sequence) and not isinstance(value, str):
        return "".join(_BLOCKS[max(1, round(8 * height)) if height else 0] for height in heights(value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, Real):
        return str(value)
    amount = float(value)
    match style:
        case "integer":
            return f"{amount:,.0f}"
        case "decimal":
            return f"{amount:z,.3f}"
        case "ratio":
            return f"{amount:z,.2f}"
        case "percent" | "bar":
            return percent(amount)
        case "number":
            return number(amount)
        case _:
            return str(value)


def is_numeric(style: Style) -> bool:
    """Whether cells line up on the right."""
    return style not in ("text", "spark")


def heights(counts: Sequence[float]) -> list[float]:
    """Each count as a share of the largest."""
    top = max(counts, default=0)
    return [count / top if count > 0 else 0 for count in counts]
