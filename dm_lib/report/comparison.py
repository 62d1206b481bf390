"""Models and scores made elsewhere, side by side on the same rows and resamples."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from dm_lib.core.words import money, series
from dm_lib.evaluate.measures import MEASURES, Measure
from dm_lib.evaluate.plans import tried
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.summary import Estimate, estimate, summarise
from dm_lib.report.decision import with_span
from dm_lib.report.section import Answer, Grid, Heading, Section, Text

_KS = Measure("KS", "", lambda summary: summary.ranking.ks, True, ())


@lru_cache(maxsize=16)
def comparison_section(
    labels: tuple[str, ...], rows: tuple[Predictions, ...], policies: tuple[Policy, ...]
) -> Section:
    """The first model against each of the others."""
    own, economics = rows[0], policies[0].economics
    if len(own) < 2 or own.hits.min() == own.hits.max():
        few = "Too few rows have a score from each of these to compare them. Leave one out."
        return Section("Comparison", [Answer(few, "warning")])
    lead, *rest = (
        [MEASURES["rmse"], MEASURES["mae"]]
        if own.ranking.amounts
        else [MEASURES["auc"], MEASURES["lift"], _KS]
    )
    found = [estimate(each, lead.of) for each in rows]
    columns = {"Model": labels, **_paired(lead.title, found, lead.spell)}
    columns |= {each.title: [each.spell(each.of(summarise(one))) for one in rows] for each in rest}
    note = "A difference is from the first model, with its 95% interval."
    if economics:
        profits = [plan.profit for plan in map(tried, policies, rows) if plan.profit]
        columns |= _paired("Profit", profits, partial(money, currency=economics.currency))
        note += " Each one’s profit is at its own cut-off."
    grid = Grid([Heading(title) for title in columns], list(zip(*columns.values(), strict=True)))
    return Section("Comparison", [_verdict(labels, lead, found), grid, Text(note, quiet=True)])


def _paired(
    title: str, found: Sequence[Estimate], spell: Callable[[float], str]
) -> dict[str, Sequence[str | None]]:
    gaps = [with_span(each - found[0], spell) for each in found[1:]]
    return {title: [spell(each.value) for each in found], f"{title} difference": [None, *gaps]}


def _verdict(labels: Sequence[str], measure: Measure, found: Sequence[Estimate]) -> Answer:
    places: dict[str, list[str]] = {"is ahead of": [], "cannot be told from": [], "is behind": []}
    for label, other in zip(labels[1:], found[1:], strict=True):
        low, high = sorted(map(measure.merit, (found[0] - other).interval))
        places["is ahead of" if low > 0 else "is behind" if high < 0 else "cannot be told from"].append(label)
    said = "; it ".join(f"{place} {series(names)}" for place, names in places.items() if names)
    return Answer(f"By {measure.noun}, {labels[0]} {said}.", "warning" if places["is behind"] else "neutral")
