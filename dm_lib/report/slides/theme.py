"""An empty wide presentation. The look lives in its master and theme, where an editor can change it."""

import re
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.util import Pt

from dm_lib.report import palette

MARGIN, TOP, FOOT = 44, 92, 510
COVER, TITLE_ONLY = 0, 5
TITLE_SIZE = 26

_WIDTH, _HEIGHT = 960, 540
_COLOURS = {
    "dk1": "#1c2430",
    "dk2": "#5f6b7a",
    "lt2": "#f5f7fa",
    "accent1": "#1f6fb2",
    "accent2": palette.CONTRAST,
    "accent3": palette.GOOD,
    "accent4": palette.BAD,
}
_PLACES = {
    PP_PLACEHOLDER.TITLE: (MARGIN, 40, _WIDTH - 2 * MARGIN, 42),
    PP_PLACEHOLDER.CENTER_TITLE: (2 * MARGIN, 130, _WIDTH - 4 * MARGIN, 150),
    PP_PLACEHOLDER.SUBTITLE: (2 * MARGIN, 310, _WIDTH - 4 * MARGIN, 170),
    PP_PLACEHOLDER.SLIDE_NUMBER: (_WIDTH - MARGIN - 50, FOOT, 50, 20),
}


def new_deck() -> Any:
    deck: Any = Presentation()
    stretch = Pt(_WIDTH) / deck.slide_width
    deck.slide_width, deck.slide_height = Pt(_WIDTH), Pt(_HEIGHT)
    master = deck.slide_master
    for shape in (shape for page in (master, *deck.slide_layouts) for shape in page.placeholders):
        if shape.element.xpath("p:spPr/a:xfrm"):  # the others follow the master
            shape.left, shape.width = round(shape.left * stretch), round(shape.width * stretch)
    for shape in (*master.placeholders, *deck.slide_layouts[COVER].placeholders):
        if place := _PLACES.get(shape.placeholder_format.type):
            shape.left, shape.top, shape.width, shape.height = map(Pt, place)
            shape.text_frame.margin_left = shape.text_frame.margin_right = 0
    [title] = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    title.find("{*}defRPr").attrib.update({"sz": str(100 * TITLE_SIZE), "b": "1"})
    _restyle(next(rel.target_part for rel in master.part.rels.values() if rel.reltype.endswith("/theme")))
    return deck


def _restyle(theme: Any) -> None:
    """python-pptx keeps a theme as bytes, with no way to edit it."""
    xml = theme.blob.decode().replace('typeface="Calibri"', 'typeface="Arial"')
    for name, colour in _COLOURS.items():
        xml = re.sub(
            f"<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour[1:].upper()}"/></a:{name}>', xml
        )
    theme._blob = re.sub("<a:effectLst>.*?</a:effectLst>", "<a:effectLst/>", xml).encode()
