"""What an export is, how it was checked, and what a compact model gives up."""

from typing import Literal

from msgspec import Struct

from dm_lib.core.words import count
from dm_lib.evaluate.measures import Measure
from dm_lib.evaluate.summary import Estimate
from dm_lib.export.sql.verify import TOLERANCE, Check
from dm_lib.report.decision import with_span
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Section, Text


class Cost(Struct, frozen=True):
    """One measure of the full model and the compact one. The change is from the first to the second."""

    measure: str
    full: float
    compact: float
    change_interval: tuple[float, float]
    verdict: Literal["worse", "level", "better"]
    spelled: tuple[str, str, str]

    @classmethod
    def of(cls, measure: Measure, full: Estimate, compact: Estimate) -> "Cost":
        change, spell = compact - full, measure.spell
        low, high = sorted(map(measure.merit, change.interval))
        return cls(
            measure.title,
            float(full.value),
            float(compact.value),
            change.interval,
            "worse" if high < 0 else "better" if low > 0 else "level",
            (spell(full.value), spell(compact.value), with_span(change, spell)),
        )


class Exported(Struct, frozen=True, kw_only=True):
    model: str
    label: str
    form: str
    """Such as “a query for DuckDB”."""
    size: int
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    check: Check | None = None
    instead_of: str | None = None
    """The label of the model that a compact one stands in for."""
    costs: tuple[Cost, ...] = ()


_VERDICTS = {"worse": "Measurably worse", "level": "No measurable loss", "better": "Measurably better"}


def check_sentence(check: Check) -> str:
    return (
        f"Checked in DuckDB on {count(check.rows, 'training row')} and {count(check.edge_rows, 'edge row')}: "
        f"the largest difference from the model’s own scores is {_slight(check.difference)}."
    )


def export_section(made: Exported) -> Section:
    stand_in = f", in place of {made.instead_of}" if made.instead_of else ""
    blocks: list[Block] = [Answer(f"{made.label} is exported as {made.form}{stand_in}.", "good")]
    if check := made.check:
        allowed = f"From the model’s own scores. Beyond {_slight(TOLERANCE)}, nothing is written."
        edges = "Training rows with a gap, a new level, or a value on a threshold."
        figures = [
            Figure("Largest difference", _slight(check.difference), allowed),
            Figure("Training rows checked", f"{check.rows:,}", "The check runs the query in DuckDB."),
            Figure("Edge rows checked", f"{check.edge_rows:,}", edges),
            Figure("Size", f"{made.size / 1e6:.1f} MB" if made.size >= 1e6 else f"{made.size / 1e3:.0f} kB"),
        ]
        blocks.append(Figures(figures))
    if made.costs:
        titles = ("Measure", "Full model", "Compact model", "Change, with 95% interval", "Verdict")
        rows = [(cost.measure, *cost.spelled, _VERDICTS[cost.verdict]) for cost in made.costs]
        title = "What the compact model costs, on the same validation rows"
        blocks.append(Grid([*map(Heading, titles)], rows, title))
    blocks += [Answer(warning, "warning") for warning in made.warnings]
    return Section("Export", [*blocks, *(Text(note, quiet=True) for note in made.notes)])


def _slight(difference: float) -> str:
    return f"{difference:.1e}".replace(".0e", "e").replace("e-0", "e-") if difference else "0"
