"""Charts as pictures. Each is drawn once, however many reports hold it."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dm_lib.report.cells import printable
from dm_lib.report.section import Chart

FONTS = ("Liberation Sans", "Arial", "Helvetica")
"""They have the same widths, and the converter carries the first, so labels fit wherever they are shown."""

# Ink and background. A chart is an image, so on a screen one grey has to read on light and dark pages.
_PAPER = ("#414b58", "white")
_SCREEN = ("#737d88", "transparent")


@dataclass(frozen=True)
class Picture:
    """The size is in pixels."""

    svg: str
    width: float
    height: float

    def png(self) -> bytes:
        """Sharp enough for a projector."""
        return _png(self.svg)


def chart_svg(chart: Chart, width: int = 720) -> str:
    """The chart for a web page, with a plot `width` wide unless it has a width of its own."""
    return _svg(json.dumps(_spec(chart, width)), *_SCREEN)


def picture(chart: Chart, width: int, height: int | None = None) -> Picture:
    """The chart for white paper, `width` wide with its labels unless it has a width of its own.

    It takes `height` if it can be stretched, which a list of names down its side cannot.
    """
    spec = _spec(chart, width)
    if spec.get("width") == width:
        stretches = height and _measures_upward(spec)
        spec["autosize"] = {"type": "fit" if stretches else "fit-x", "contains": "padding"}
        spec |= {"height": height} if stretches else {}
    svg = _svg(json.dumps(spec), *_PAPER)
    size = re.search(r'width="([\d.]+)" height="([\d.]+)"', svg)
    assert size, "Vega gives every picture a size"
    return Picture(svg, float(size[1]), float(size[2]))


def _measures_upward(spec: dict[str, Any]) -> bool:
    kind = spec.get("encoding", {}).get("y", {}).get("type", "quantitative")
    return kind == "quantitative" and all(map(_measures_upward, spec.get("layer", ())))


def _spec(chart: Chart, width: int) -> dict[str, Any]:
    # Checking a chart against Vega-Lite's schema takes longer than drawing it.
    spec: dict[str, Any] = _printable(chart.chart.to_dict(validate=False))
    if ("mark" in spec or "layer" in spec) and not isinstance(spec.get("width"), int):
        spec["width"] = width
    return spec


def _printable(spec: Any) -> Any:
    """One control character in a label makes the converter abort the whole process."""
    if isinstance(spec, dict):
        return {key: _printable(value) for key, value in spec.items()}
    if isinstance(spec, list | tuple):
        return [_printable(value) for value in spec]
    return printable(spec) if isinstance(spec, str) else spec


@lru_cache(maxsize=128)
def _svg(spec: str, ink: str, background: str) -> str:
    import vl_convert

    guide = {"labelColor": ink, "titleColor": ink, "labelFontSize": 12, "titleFontSize": 12}
    theme = {
        "font": ", ".join([*FONTS, "sans-serif"]),
        "background": background,
        "view": {"stroke": None},
        "axis": {**guide, "gridColor": ink, "gridOpacity": 0.15, "domainColor": ink, "tickColor": ink},
        "legend": guide,
    }
    return vl_convert.vegalite_to_svg(json.loads(spec), config=theme, allowed_base_urls=[])


@lru_cache(maxsize=64)
def _png(svg: str) -> bytes:
    import vl_convert

    return vl_convert.svg_to_png(svg, scale=2.5)
