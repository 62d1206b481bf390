"""What every goal other than prediction shows alike: its settings, models, criteria and batches."""

from collections.abc import Mapping, Sequence

from dm_lib.core.params import Field, Settings, declared
from dm_lib.core.words import count, listing, number, percent, series
from dm_lib.project.goals.goal import Measure
from dm_lib.report.monitoring import TONES
from dm_lib.report.section import Answer, Block, Grid, Heading, Tone
from dm_lib.store.goals import Bar, GoalBatch

UNSET = "Left empty"
_NAMES_SHOWN = 30
_MARKS = {True: "✓ Met", False: "✗ Not met", None: "? Cannot be checked"}


def settings_grid(settings: Settings, title: str) -> Grid:
    """The fields that matter as the others stand."""
    rows = [
        (field.param.label, _setting(field, getattr(settings, field.name)))
        for field in declared(type(settings))
        if not (when := field.param.when) or getattr(settings, when[0]) in when[1:]
    ]
    return Grid([Heading(title), Heading("Value")], rows)


def _setting(field: Field, value: object) -> str:
    match value:
        case None | "" | ():
            return UNSET
        case bool():
            return "Yes" if value else "No"
        case int() | float():
            return percent(value, 4) if field.param.share else number(value)
        case tuple():
            return (listing if field.param.pick else series)(map(str, value), most=_NAMES_SHOWN)
        case _:
            return f"“{value}”" if field.param.pick else str(value)


def models_grid(
    measures: Sequence[Measure], models: Sequence[tuple[str, Mapping[str, float | None], str]]
) -> Grid:
    """A row for each model, given as its label, its figures and a note."""
    headings = [Heading(m.name, "percent" if m.share else "number", m.help) for m in measures]
    rows = [(label, *(figures.get(m.name) for m in measures), note) for label, figures, note in models]
    return Grid([Heading("Model"), *headings, Heading("State")], rows)


def criteria_blocks(
    measures: Sequence[Measure], bars: Sequence[Bar], figures: Mapping[str, float | None]
) -> list[Block]:
    """Each success criterion, tested on a model's figures."""
    known = {measure.name: measure for measure in measures}
    tests = [(known[bar.measure], figures.get(bar.measure), bar.value) for bar in bars]
    results = [measure.meets(found, value) for measure, found, value in tests]
    rows = [
        (_MARKS[met], measure.demand(value), None if found is None else measure.spell(found))
        for met, (measure, found, value) in zip(results, tests, strict=True)
    ]
    tone: Tone = "good" if all(results) else "bad" if False in results else "warning"
    stated = count(len(bars), "success criterion", "success criteria")
    answer = Answer(f"The model meets {results.count(True)} of {stated}.", tone)
    return (
        [answer, Grid([Heading("Result"), Heading("Criterion"), Heading("Measured")], rows)] if bars else []
    )


def batches_answer(batches: Sequence[GoalBatch], latest: GoalBatch) -> Answer:
    alarms = sum(batch.verdict.needs_action for batch in batches)
    text = f"The verdict on the latest batch, “{latest.name}”, is: {latest.verdict.level}."
    if len(batches) > 1:
        text += f" Of {count(len(batches), 'batch', 'batches')}, {alarms or 'none'} needed action."
    return Answer(text, TONES[latest.verdict.level])


def batches_grid(batches: Sequence[GoalBatch]) -> Grid:
    headings = [Heading("Batch"), Heading("Verdict"), Heading("Rows", "integer"), Heading("Why")]
    rows = [(b.name, b.verdict.level.capitalize(), b.rows, b.verdict.sentence) for b in reversed(batches)]
    return Grid(headings, rows, "Batches, latest first")
