"""How dated rows became series."""

from collections.abc import Iterator

from dm_lib.core.finding import Finding
from dm_lib.core.words import count, listing, percent, series
from dm_lib.discover.forecasts.preparing import FEWEST_PERIODS, Prepared
from dm_lib.discover.forecasts.series import ENOUGH_READINGS, MOST_PERIODS
from dm_lib.discover.forecasts.settings import SeriesSetup
from dm_lib.report.goals.forecasts.charts import ACTUAL, timeline
from dm_lib.report.goals.forecasts.wording import amount_title, subject
from dm_lib.report.section import Answer, Block, Chart, Findings, Grid, Heading, Section

_MANY_UNKNOWN = 0.2


def preparation(setup: SeriesSetup, prepared: Prepared) -> Section:
    calendar, overall = prepared.layout.calendar, prepared.overall.values
    made = f"{prepared.series:,} series, one for each “{setup.group}”," if setup.group else "one series"
    findings = [*prepared.doubts, *_patchy(setup, prepared)]
    blocks: list[Block] = [
        Answer(
            f"{count(prepared.rows, 'row')} make {made} of {subject(setup)} by the {calendar.unit}, from"
            f" {calendar.label(prepared.start)} to {calendar.label(prepared.stop - 1)}.{_in_short(prepared)}",
            "warning" if findings else "neutral",
        )
    ]
    if findings:
        blocks.append(Findings(findings))
    pooled = "Mean of all series" if prepared.layout.combine == "mean" else "Total of all series"
    line = (ACTUAL, prepared.stop - len(overall), overall)
    blocks += [
        Chart(
            pooled if setup.group else "The series",
            timeline(calendar, amount_title(setup), [line], height=240),
        ),
        Grid([Heading("Matter"), Heading("What is done")], list(_decisions(setup, prepared)), "Decisions"),
    ]
    return Section("Building the series", blocks)


def _in_short(prepared: Prepared) -> str:
    """The decisions that most change the amounts."""
    layout, unit, sentences = prepared.layout, prepared.layout.calendar.unit, []
    if layout.combine == "sum" and prepared.rows > prepared.periods - prepared.gaps:
        sentences.append(f"Each {unit}’s amounts are added up.")
    if prepared.gaps:
        sentences.append(
            f"{unit.capitalize()}s with no rows are {'zero' if layout.zero_gaps else 'unknown'}."
        )
    if prepared.partial:
        sentences.append(f"Left out as incomplete: {series(map(layout.calendar.label, prepared.partial))}.")
    return "".join(f" {sentence}" for sentence in sentences)


def _decisions(setup: SeriesSetup, prepared: Prepared) -> Iterator[tuple[str, str]]:
    layout, unit = prepared.layout, prepared.layout.calendar.unit
    season = layout.calendar.rhythm.season
    yield "Season", f"A cycle of {season} {unit}s is looked for." if season > 1 else "None is looked for."
    yield f"Rows in one {unit}", _combining(prepared)
    yield f"{unit.capitalize()}s with no rows", _gaps(setup, prepared)
    if prepared.partial:
        periods = series(map(layout.calendar.label, prepared.partial))
        yield f"Incomplete {unit}s", f"The rows cover only part of {periods}, so those rows are left out."
    if prepared.scaled:
        yield (
            "Absent readings",
            f"The totals of {count(prepared.scaled, unit)} are scaled up for readings that they lack. Any {unit} with"
            f" under {percent(ENOUGH_READINGS)} of them is unknown.",
        )
    if prepared.blanks:
        yield (
            "Blank amounts",
            f"{count(prepared.blanks, 'row')}. Any {unit} with only such rows is unknown, not zero.",
        )
    if prepared.undated:
        yield "Rows with no date", f"{prepared.undated:,} left out."
    if prepared.strays:
        yield "Dates far from all others", f"{count(prepared.strays, 'row')} left out, as likely mistakes."
    if prepared.earlier:
        yield "Long history", f"Only the latest {MOST_PERIODS:,} {unit}s are used."
    if prepared.short:
        yield (
            "Short series",
            f"{prepared.short:,} with under {FEWEST_PERIODS} amounts get a naive, untested forecast.",
        )
    if prepared.empty:
        yield "Series with no amount", f"{prepared.empty:,} left out."
    yield (
        "Other columns",
        f"Only {listing(setup.indicators)} may inform the same {unit}’s forecast."
        if setup.indicators
        else "None is used, so nothing of the period being forecast can leak in. To nowcast, choose indicators.",
    )


def _combining(prepared: Prepared) -> str:
    layout = prepared.layout
    if layout.averages_repeats:
        repeats = (
            f"{count(prepared.repeats, 'repeat')} of a date averaged with the first."
            if prepared.repeats
            else ""
        )
        own = "Readings are added up." if layout.combine == "sum" else "There is one reading for each."
        return f"{own} {repeats}".strip()
    return {"sum": "They are added up.", "mean": "They are averaged.", "count": "They are counted."}[
        layout.combine
    ]


def _gaps(setup: SeriesSetup, prepared: Prepared) -> str:
    if not prepared.gaps:
        return "There are none."
    kind = "transactions" if prepared.layout.transactions else "regular readings"
    why = "as chosen" if setup.gaps != "auto" else f"since the rows look like {kind}"
    found = f"{prepared.gaps:,} of {prepared.periods:,}"
    if prepared.layout.zero_gaps:
        return f"{found}, taken as zero, {why}."
    why = "since they have no mean" if prepared.layout.transactions and setup.gaps == "auto" else why
    return f"{found}, taken as unknown, {why}. They are filled in for fitting, and never judged."


def _patchy(setup: SeriesSetup, prepared: Prepared) -> Iterator[Finding]:
    if (share := prepared.unknown / prepared.periods) > _MANY_UNKNOWN:
        yield Finding(
            code="many-unknown-periods",
            severity="warning",
            aspect="completeness",
            column=setup.value,
            message=f"The amount is unknown in {percent(share, 0)} of the {prepared.layout.calendar.unit}s.",
            why="Methods are then fitted largely to amounts that were filled in.",
            remedy="If no rows means that nothing happened, set “A period with no rows” to zero. Otherwise choose"
            " a longer period.",
        )
