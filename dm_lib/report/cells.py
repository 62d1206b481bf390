"""The text of cells and findings, for every writer of sections."""

import re
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real

from dm_lib.core.finding import Finding
from dm_lib.core.words import number, percent
from dm_lib.report.section import Style

_BLOCKS = " ▁▂▃▄▅▆▇█"
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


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


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor, reverse a line or break an SVG."""
    return _CONTROLS.sub(" ", text)


def plain_lines(text: str) -> str:
    """Like `printable`, but line breaks stay."""
    return "\n".join(map(printable, text.splitlines()))


def is_numeric(style: Style) -> bool:
    """Whether cells line up on the right."""
    return style not in ("text", "spark")


def heights(counts: Sequence[float]) -> list[float]:
    """Each count as a share of the largest."""
    top = max(counts, default=0)
    return [count / top if count > 0 else 0 for count in counts]


def explained(findings: Iterable[Finding]) -> Iterator[tuple[Finding, str]]:
    """Each finding with why it matters and its remedy, unless the one before said the same."""
    previous = ""
    for finding in findings:
        explanation = f"{finding.why} {finding.remedy}".strip()
        yield finding, "" if explanation == previous else explanation
        previous = explanation
