"""The six phases drawn as a cycle."""

import math
from collections.abc import Sequence

from dm_lib.project.status import Standing, State

_SIZE, _RADIUS, _NODE = 440, 152, 56
_LOOKS: dict[State, tuple[str, str]] = {
    "done": ("#00795a", "✓ done"),
    "to do": ("#6e7781", "to do"),
    "stale": ("#a86400", "↻ stale"),
    "alarm": ("#c2410c", "! act now"),
    "revisit": ("#a86400", "↩ revisit"),
    "stopped": ("#424a53", "■ stopped"),
}
_GREY = "#8b949e"


def cycle_svg(standings: Sequence[Standing], next_phase: str | None) -> str:
    """Clockwise from the top, with a ring round the phase to work on. It suits light and dark pages."""
    step = 2 * math.pi / len(standings)
    gap = (_NODE + 9) / _RADIUS
    parts = []
    for n, standing in enumerate(standings):
        (x, y), (colour, word) = _point(n * step), _LOOKS[standing.state]
        start, end = _point(n * step + gap), _point((n + 1) * step - gap - 0.02)
        parts.append(
            f'<path d="M{start[0]} {start[1]} A{_RADIUS} {_RADIUS} 0 0 1 {end[0]} {end[1]}" fill="none" '
            f'stroke="{_GREY}" stroke-width="2.5" marker-end="url(#tip)"/>'
            f'<circle cx="{x}" cy="{y}" r="{_NODE}" fill="{colour}"/>'
            f'<text x="{x}" y="{y - 1}" font-size="14" font-weight="600">{standing.phase.capitalize()}</text>'
            f'<text x="{x}" y="{y + 19}" font-size="13">{word}</text>'
        )
        if standing.phase == next_phase:
            parts.append(
                f'<circle cx="{x}" cy="{y}" r="{_NODE + 5}" fill="none" stroke="#2b83c6" stroke-width="3"/>'
            )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_SIZE} {_SIZE}" width="{_SIZE}" height="{_SIZE}" '
        'font-family="system-ui, sans-serif" text-anchor="middle" fill="#fff">'
        '<marker id="tip" viewBox="0 0 6 6" refX="4" refY="3" markerWidth="4" markerHeight="4" orient="auto">'
        f'<path d="M0 0 6 3 0 6z" fill="{_GREY}"/></marker>{"".join(parts)}'
        f'<text x="{_SIZE / 2}" y="{_SIZE / 2 + 6}" font-size="19" fill="{_GREY}">CRISP-DM</text></svg>'
    )


def _point(angle: float) -> tuple[float, float]:
    return round(_SIZE / 2 + _RADIUS * math.sin(angle), 1), round(_SIZE / 2 - _RADIUS * math.cos(angle), 1)
