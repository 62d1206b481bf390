"""How a model holds up within segments or periods, and whom its policy selects."""

from collections.abc import Sequence
from functools import partial

import altair as alt

from dm_lib.core.words import listing, number, percent
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.segments import POOLED, SMALLEST, Segment, misjudged, weaker
from dm_lib.evaluate.summary import Estimate
from dm_lib.evaluate.terms import Terms
from dm_lib.report.curves import rule
from dm_lib.report.decision import with_span
from dm_lib.report.section import Answer, Block, Chart, Grid, Heading, Section, Text

_FOUR_FIFTHS = 0.8


def robustness_section(by: str, found: Sequence[Segment], terms: Terms, colour: str) -> Section:
    """`by` says how the rows were grouped. The first segment is all of them."""
    everyone, *groups = found
    amounts = "mae" in everyone.skill
    lead: Code = "mae" if amounts else "auc"
    if len(groups) < 2 or not any(lead in group.skill for group in groups):
        return Section("Robustness", [Answer(f"By {by}, the groups are too few or too small to compare.")])
    spell = number if amounts else percent
    headings = [Heading("Group"), Heading("Rows", "integer"), Heading(terms.rate), Heading("Predicted")]
    headings += [Heading(MEASURES[code].title) for code in everyone.skill]
    rows = [
        [
            each.label,
            each.rows,
            spell(each.actual.value),
            spell(each.predicted),
            *map(partial(_cell, each), everyone.skill),
        ]
        for each in found
    ]
    note = "Brackets hold 95% intervals. Each figure is measured within its group."
    note += f" Groups of under {SMALLEST} are pooled." * any(group.label == POOLED for group in groups)
    blocks: list[Block] = [_verdict(by, lead, groups, terms), _chart(lead, everyone, groups, colour)]
    return Section("Robustness", [*blocks, Grid(headings, rows), Text(note, quiet=True)])


def _cell(group: Segment, code: Code) -> str | None:
    found = group.skill.get(code)
    return with_span(found, MEASURES[code].spell) if found else None


def _verdict(by: str, lead: Code, groups: Sequence[Segment], terms: Terms) -> Answer:
    noun, rate = MEASURES[lead].noun, terms.rate.lower()
    faults = {
        f"{noun} is clearly worse than elsewhere": weaker(groups, lead),
        f"the predicted {rate} is clearly off": misjudged(groups),
    }
    if said := [
        f"{fault} in {listing(each.label for each in found)}" for fault, found in faults.items() if found
    ]:
        return Answer(f"By {by}, {'; and '.join(said)}.", "warning")
    return Answer(
        f"By {by}, no group’s {noun} is clearly worse than the others’, and no group’s {rate} is clearly mispredicted.",
        "good",
    )


def _chart(lead: Code, everyone: Segment, groups: Sequence[Segment], colour: str) -> Chart:
    measure = MEASURES[lead]
    points = [
        {"group": group.label, "value": found.value, "text": with_span(found, measure.spell)}
        | dict(zip(("low", "high"), found.interval, strict=True))
        for group in groups
        if (found := group.skill.get(lead))
    ]
    base = alt.Chart({"values": points}).encode(
        y=alt.Y("group:N", sort=None, title=None, axis={"labelLimit": 240}),
        tooltip=[alt.Tooltip("group:N", title="Group"), alt.Tooltip("text:N", title=measure.title)],
    )
    across = alt.X("low:Q", title=measure.title, scale={"zero": False, "padding": 12}, axis={"tickCount": 8})
    layers = alt.layer(
        base.mark_rule(color=colour, strokeWidth=2).encode(x=across, x2="high:Q"),
        base.mark_point(color=colour, size=80, filled=True, opacity=1).encode(x="value:Q"),
        rule(x=alt.datum(everyone.skill[lead].value)),
        height=60 + 26 * len(points),
    )
    caption = "Lines are 95% intervals, and dashes mark all rows together."
    caption += " Within the levels of a good predictor, AUC is lower than that." * (lead == "auc")
    return Chart(f"{measure.title} in each group", layers, caption)


def selection_section(found: Sequence[Segment], policy: Policy, terms: Terms) -> Section:
    """Who gets the action, or for credit risk the approval, under the one cut-off."""
    if policy.cutoff is None or len(found) < 3:
        return Section("Selection rates", [])
    risk = policy.approves
    rates = [Estimate(1 - s.selected.value, 1 - s.selected.resampled) if risk else s.selected for s in found]
    highest = max(rate.value for rate in rates[1:]) or 1
    headings = [Heading("Group"), Heading("Share of rows", "percent")]
    headings += [Heading(f"{terms.left if risk else terms.acted} (95% interval)")]
    headings += [Heading("Ratio to the highest", "ratio"), Heading(terms.gain, "percent")]
    rows = [
        [each.label, each.share, with_span(rate, percent), rate.value / highest if n else None, each.reached]
        for n, (each, rate) in enumerate(zip(found, rates, strict=True))
    ]
    low = [s.label for s, r in zip(found[1:], rates[1:], strict=True) if r.value < _FOUR_FIFTHS * highest]
    note = "Every group is selected at four fifths of the highest rate or more."
    if low:
        note = (
            f"Under four fifths of the highest rate: {listing(low)}. That is expected of a good predictor, "
            "and needs a reason where the groups are protected."
        )
    return Section("Selection rates", [Grid(headings, rows), Text(note, quiet=True)])
