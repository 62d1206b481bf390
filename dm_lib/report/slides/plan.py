"""What goes on which slide.

A deck is for a meeting, so a section gets four slides at most, of which two may be added for tables. Only
its conclusions and warnings can take more. Whatever has no room is named at the foot.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dm_lib.report.cells import printable
from dm_lib.report.document import Chapter, Document
from dm_lib.report.fitting import fit, text_width, texts
from dm_lib.report.section import Answer, Block, Chart, Charts, Figures, Findings, Grid, Section, Text
from dm_lib.report.slides import pieces
from dm_lib.report.slides.pieces import MOST_ROWS, SMALLEST_CHART, Stack, Words, height_of

WIDTH, HEIGHT = 872, 412
"""The body of a slide, in points."""
GAP = 12
HALF = (WIDTH - 2 * GAP) / 2

_SIZE = 14
_MOST_SLIDES = 4
_MOST_TABLE_SLIDES = 2
# Shares of a full size: what is worth showing at a slide's foot, and on a slide of its own.
_LEAST_OF_TABLE = 0.25
_LEGIBLE = 0.4

Row = list[Stack]
"""One stack across the slide, or two side by side."""


@dataclass
class Slide:
    chapter: str
    titles: list[str]
    rows: list[Row] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    @property
    def room(self) -> float:
        return HEIGHT - sum(row_height(row) + GAP for row in self.rows)


def row_height(row: Row) -> float:
    return max(map(height_of, row))


def plan(document: Document) -> list[Slide]:
    if document.one_page:
        return [_one_slide(document)]
    seen: set[str] = set()
    return [slide for chapter in document.chapters for slide in _chapter(chapter, seen)]


def _one_slide(document: Document) -> Slide:
    """The sentences, the figures, the tables and the first chart, in the largest type that shows most."""
    order = [Answer, Figures, Text, Grid, Findings]
    blocks = [block for section in document.sections for block in _filled(section.blocks)]
    wordy = sorted((b for b in blocks if type(b) in order), key=lambda block: order.index(type(block)))
    charts = [chart for block in blocks for chart in _charts(block)]
    whole = Section(document.title, [Text(document.purpose)] * bool(document.purpose) + wordy + charts[:1])
    tries = [_section(document.subtitle, whole, size, alone=True)[0] for size in range(_SIZE, 9, -1)]
    return min(tries, key=lambda slide: len(slide.left_out))


def _chapter(chapter: Chapter, seen: set[str]) -> list[Slide]:
    """Short sections share a slide. A chart that has been `seen` is not shown again."""
    slides: list[Slide] = []
    for section in chapter.sections:
        blocks = [block for block in _filled(section.blocks) if _is_new(block, seen)]
        own = _section(chapter.title, Section(section.title, blocks), _SIZE) if blocks else []
        if slides and len(own) == 1 and (both := _shared(slides[-1], own[0])).room >= -GAP:
            slides[-1] = both
        else:
            slides += own
    return slides


def _shared(first: Slide, second: Slide) -> Slide:
    def headed(slide: Slide) -> list[Row]:
        heading: Row = [[Words(printable(slide.titles[0]), _SIZE + 2, WIDTH, bold=True)]]
        return slide.rows if len(slide.titles) > 1 else [heading, *slide.rows]

    rows = [*headed(first), *headed(second)]
    return Slide(first.chapter, first.titles + second.titles, rows, first.left_out + second.left_out)


def _section(chapter: str, section: Section, size: float, alone: bool = False) -> list[Slide]:
    """With `alone`, there is only ever one slide."""
    slides, waiting = [Slide(chapter, [section.title])], _paired(section.blocks, size)
    shown, table_slides = True, 0
    while waiting:
        blocks = waiting.pop(0)
        first, tabular = blocks[0], all(isinstance(block, Grid | Findings) for block in blocks)
        note = isinstance(first, Text) and first.quiet
        if note and not shown:
            continue  # it explains something that is not here
        row, kept = _row(blocks, size, slides[-1].room)
        least = _LEAST_OF_TABLE if tabular else SMALLEST_CHART
        if tabular:
            deserves = kept < 1 and table_slides < _MOST_TABLE_SLIDES and not any(map(_is_long, blocks))
        else:
            deserves = kept < least and not note
        allowed = not alone and (len(slides) < _MOST_SLIDES or isinstance(first, Answer))
        if deserves and allowed and (fresh := _row(blocks, size, HEIGHT))[1] >= _LEGIBLE:
            slides += [Slide(chapter, [f"{section.title}, continued"])] * bool(slides[-1].rows)
            (row, kept), least, table_slides = fresh, _LEGIBLE, table_slides + tabular
        if shown := kept >= least:
            slides[-1].rows.append(row)
        elif len(blocks) > 1:
            waiting[:0] = [[block] for block in blocks]
        elif not note:
            slides[-1].left_out.append(_name(first))
    return slides


def _name(block: Block) -> str:
    if isinstance(block, Chart | Grid) and block.title:
        return f"“{block.title}”"
    return {Grid: "a table", Findings: "findings", Figures: "figures"}.get(type(block), "more text")


def _is_new(block: Block, seen: set[str]) -> bool:
    drawings = {chart.chart.to_json(validate=False, indent=None) for chart in _charts(block)}
    repeated = bool(drawings) and drawings <= seen
    seen |= drawings
    return not repeated


def _is_long(block: Block) -> bool:
    """Whether it would be cut even on a slide of its own."""
    return len(getattr(block, "rows", None) or getattr(block, "items", ())) > MOST_ROWS


def _charts(block: Block) -> Sequence[Chart]:
    return block.items if isinstance(block, Charts) else [block] if isinstance(block, Chart) else []


def _filled(blocks: Sequence[Block]) -> Iterator[Block]:
    return (block for block in blocks if getattr(block, "rows", True) and getattr(block, "items", True))


def _paired(blocks: Sequence[Block], size: float) -> list[list[Block]]:
    """Two abreast go charts that belong together, and a narrow table with another or with a chart."""
    rows: list[list[Block]] = []
    for block in blocks:
        if isinstance(block, Charts):
            rows += [list(block.items[n : n + 2]) for n in range(0, len(block.items), 2)]
        elif (
            rows
            and len(rows[-1]) == 1
            and _is_narrow(rows[-1][0], size)
            and (isinstance(block, Chart) or _is_narrow(block, size))
        ):
            rows[-1].append(block)
        else:
            rows.append([block])
    return rows


def _is_narrow(block: Block, size: float) -> bool:
    room = HALF / (size - 2)
    if not isinstance(block, Grid) or _is_long(block):
        return False
    return len(fit(block, room)) == 1 and all(text_width("".join(row)) < 1.8 * room for row in texts(block))


def _row(blocks: Sequence[Block], size: float, room: float) -> tuple[Row, float]:
    """The blocks within `room`, and the share that is kept of the one that loses most."""
    measured = [_stack(block, size, WIDTH if len(blocks) == 1 else HALF, room) for block in blocks]
    return [stack for stack, _ in measured], min(kept for _, kept in measured)


def _stack(block: Block, size: float, width: float, room: float) -> tuple[Stack, float]:
    match block:
        case Chart():
            return pieces.chart(block, size, width, room)
        case Grid() | Findings():
            return pieces.table(block, size, width, room)
        case Figures():
            stack = pieces.cards(block, size, width)
        case _:
            assert isinstance(block, Answer | Text)
            stack = pieces.words(block, size, width)
    return stack, float(height_of(stack) <= room)
