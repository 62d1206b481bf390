"""A campaign's list, its results, and campaigns side by side. All of it is counts and averages."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from dm_lib.campaign.intervals import Estimate
from dm_lib.campaign.results import Arm, Results
from dm_lib.campaign.selection import Group
from dm_lib.core.words import count, money, number, percent, series
from dm_lib.evaluate.terms import Terms, about
from dm_lib.model.task import Task
from dm_lib.report import campaign_charts as charts
from dm_lib.report.section import Answer, Block, Figure, Figures, Grid, Heading, Section, Text, Tone
from dm_lib.store.campaigns import Campaign, Outcomes
from dm_lib.store.records import Deployment

_LEFT_OUT = {
    Group.SUPPRESSED: "suppressed",
    Group.REPEATED_KEY: "with a repeated key",
    Group.NO_KEY: "with no key",
    Group.NOT_ELIGIBLE: "not eligible",
}


@dataclass(frozen=True)
class Told:
    """A campaign, with all that is needed to word its figures."""

    campaign: Campaign
    outcomes: Outcomes | None
    deployment: Deployment
    task: Task

    @property
    def terms(self) -> Terms:
        return about(self.deployment.policy.terms, self.task)

    @property
    def currency(self) -> str:
        economics = self.deployment.policy.economics
        return economics.currency if economics else ""

    @property
    def aim(self) -> int:
        """1 if the campaign should raise the outcome, and −1 if it should lower it."""
        economics = self.deployment.policy.economics
        return -1 if economics and economics.kind == "churn" else 1

    @property
    def state(self) -> str:
        if not self.outcomes:
            return "no outcomes yet"
        if not self.outcomes.complete:
            return "window open"
        return "in doubt" if self.outcomes.cautions else "final"

    def level(self, value: float) -> str:
        return percent(value, 2 if abs(value) < 0.02 else 1) if self.task.classes else number(value)

    def gap(self, value: float) -> str:
        """A rate's gap is in percentage points."""
        text = f"{value * 100:+z.{1 if abs(value) > 0.02 else 2}f}" if self.task.classes else number(value)
        return text.replace("-", "−")

    def money(self, amount: float) -> str:
        return money(amount, self.currency)


def campaign_section(told: Told, remarks: bool = True) -> Section:
    """The remarks may quote values of the delivered rows."""
    campaign, outcomes = told.campaign, told.outcomes
    blocks = _measured(told, outcomes) if outcomes else _planned(told)
    notes: list[Block] = [Text(_origin(told), quiet=bool(outcomes))]
    if said := " ".join(campaign.remarks) * remarks:
        notes.append(Text(said, quiet=True) if outcomes else Answer(said, "warning"))
    return Section(campaign.name, [*blocks[:2], *notes, *blocks[2:]])


def trend_section(everyone: Sequence[Told]) -> Section:
    if not everyone:
        return Section("Campaigns", [])
    last, rows = everyone[-1], []
    for told in everyone:
        campaign, found = told.campaign, told.outcomes.results if told.outcomes else None
        delivered = [_level(told, arm) for arm in ((found.contact, found.control) if found else (None, None))]
        profit = told.money(found.profit.value) if found and found.profit else None
        size = campaign.contacts.rows
        rows.append(
            (
                campaign.name,
                str(campaign.start),
                size,
                told.level(campaign.promised),
                *delivered,
                profit,
                told.state,
            )
        )
    headings = [Heading("Campaign"), Heading("First day"), Heading("Contacts", "integer")]
    headings += [
        Heading(title, "number") for title in ("Promised", last.terms.acted, "Control", "Incremental profit")
    ]
    blocks: list[Block] = [Grid([*headings, Heading("State")], rows)]
    alike = [
        (told.campaign.name, told.outcomes.results)
        for told in everyone
        if told.outcomes
        and told.state == "final"
        and (told.task, told.currency) == (last.task, last.currency)
    ]
    if profits := [results.profit for _, results in alike if results.profit]:
        total = last.money(sum(profit.value for profit in profits))
        finished = count(len(profits), "finished campaign")
        blocks.insert(0, Answer(f"Measured against control groups, {finished} came to a profit of {total}."))
    if len(alike) > 1:
        blocks += charts.trends(alike, last.terms, bool(last.task.classes), last.currency)
    return Section("Campaigns", blocks)


def _planned(told: Told) -> list[Block]:
    campaign, terms = told.campaign, told.terms
    held, sample = campaign.counts[Group.CONTROL], campaign.counts[Group.SAMPLE]
    text = f"{terms.act} {count(campaign.contacts.rows, 'person', 'people')}"
    text += f", of whom {sample:,} {'is' if sample == 1 else 'are'} a sample from below the cut-off" * bool(
        sample
    )
    text += (
        f". Another {held:,} {'is' if held == 1 else 'are'} held back as a control group."
        if held
        else ". There is no control group."
    )
    figures = [
        Figure("On the list", f"{campaign.contacts.rows:,}"),
        Figure(
            "Control group", f"{held:,}", "Drawn at random from those selected. They are not on the list."
        ),
        Figure(f"Promised {terms.rate.lower()}", told.level(campaign.promised), "The mean of their scores."),
    ]
    if campaign.promised_profit is not None:
        help = "By the deployed economics, without the sample below the cut-off."
        figures.append(Figure("Promised profit", told.money(campaign.promised_profit), help))
    text += f" Outcomes count from {_day(campaign.start)} to {_day(campaign.end)}."
    return [Answer(text), Figures(figures)]


def _origin(told: Told) -> str:
    campaign = told.campaign
    text = f"Drawn by “{campaign.key}” from {count(sum(campaign.counts), 'row')} of “{campaign.source}”"
    out = series(
        f"{campaign.counts[group]:,} {why}" for group, why in _LEFT_OUT.items() if campaign.counts[group]
    )
    lists = [
        f"{each.matched:,} of the {count(each.keys, 'key')} in “{each.name}” matched."
        for each in campaign.suppressed
    ]
    return " ".join([f"{text}, less {out}." if out else f"{text}.", *lists])


def _measured(told: Told, outcomes: Outcomes) -> list[Block]:
    results = outcomes.results
    blocks: list[Block] = [_verdict(told, outcomes), Figures(_figures(told, results))]
    blocks += [Answer(caution, "warning") for caution in outcomes.cautions]
    blocks += [Text(" ".join(_promise(told, results))), _groups(told, results)]
    if sum(bool(band.contacted or band.left) for band in results.bands) > 1:
        selected = sum(told.campaign.counts[: Group.CONTROL + 1])
        blocks.append(charts.curve(results.bands, selected, told.terms, bool(told.task.classes)))
    notes = [
        f"The last load, “{outcomes.source}”, matched {count(outcomes.matched, 'key')}.",
        *outcomes.remarks,
    ]
    notes.append(f"An absent key means “{outcomes.reading.absent}”.")
    if told.campaign.counts[Group.SAMPLE] and told.campaign.promised_profit is not None:
        notes.append("No profit figure includes the sample below the cut-off.")
    if outcomes.margin is not None and told.deployment.policy.economics:
        notes.append(f"Profit counts {percent(outcomes.margin)} of each amount as margin.")
    return [*blocks, Text(" ".join(notes), quiet=True)]


def _verdict(told: Told, outcomes: Outcomes) -> Answer:
    results, rate = outcomes.results, told.terms.rate.lower()
    tone: Tone = "neutral"
    if not results.contact:
        text, tone = "Too few of the contacts have an outcome to measure anything.", "warning"
    elif not (results.control and results.effect):
        text = (
            f"The contacts’ {rate} was {told.level(results.contact.mean.value)}. With no outcomes from a control "
            "group, nobody can say how much of that the campaign caused."
        )
    else:
        ours, theirs, effect = (
            told.level(results.contact.mean.value),
            told.level(results.control.mean.value),
            results.effect,
        )
        if effect.low <= 0 <= effect.high:
            text = (
                f"The {rate} was {ours}, against {theirs} in the control group; chance could explain the gap."
            )
        else:
            moved = "raised" if effect.value > 0 else "lowered"
            text = f"The campaign {moved} the {rate} from {theirs} in the control group to {ours}."
        if profit := results.profit:
            text += f" It {'earned' if profit.value >= 0 else 'lost'} {told.money(abs(profit.value))}"
            text += f" (95% interval for the profit: {told.money(profit.low)} to {told.money(profit.high)})."
        good = profit or effect.scaled(told.aim)
        tone = "good" if good.low > 0 else "bad" if good.high < 0 else "neutral"
    if not outcomes.complete:
        reach = f"outcomes reach {_day(outcomes.reading.through or told.campaign.start)}"
        return Answer(f"Not final: {reach}, and the window closes on {_day(told.campaign.end)}. {text}")
    return Answer(text, "neutral" if outcomes.cautions else tone)


def _figures(told: Told, results: Results) -> list[Figure]:
    campaign, terms = told.campaign, told.terms
    figures = [Figure("On the list", f"{campaign.contacts.rows:,}")]
    if effect := results.effect:
        help = f"The contacts’ {terms.rate.lower()} less the control group’s. 95% interval: "
        help += f"{told.gap(effect.low)} to {told.gap(effect.high)}."
        figures.append(
            Figure("Effect" + ", in points" * bool(told.task.classes), told.gap(effect.value), help)
        )
        total = effect.scaled(told.aim * campaign.counts[Group.CONTACT])
        label = f"{'Extra' if told.aim > 0 else 'Fewer'} {terms.hits}"
        figures.append(
            Figure(label, f"{total.value:z,.0f}", f"95% interval: {total.low:z,.0f} to {total.high:z,.0f}.")
        )
    elif results.contact:
        figures.append(Figure(terms.rate, told.level(results.contact.mean.value)))
    if results.profit:
        help = "Of the contacts above the cut-off, over what they would have brought anyway, less all costs."
        figures.append(Figure("Incremental profit", told.money(results.profit.value), help))
    if results.assumed_profit is not None:
        help = "At the success rate of the deployed economics, which only a control group could check."
        figures.append(Figure("Assumed profit", told.money(results.assumed_profit), help))
    if campaign.promised_profit is not None:
        figures.append(Figure("Promised profit", told.money(campaign.promised_profit)))
    return figures


def _promise(told: Told, results: Results) -> list[str]:
    """A model has learned from people who were contacted, or from some who were not, so both are given."""
    sentences = []
    for who, arm in (("The contacts", results.contact), ("The control group, left alone,", results.control)):
        if arm:
            got = f"{told.level(arm.mean.value)} ({_interval(told, arm.mean)})"
            sentences.append(f"{who} came to {got}, where the model promised {told.level(arm.promised)}.")
    if results.auc is not None and (promised := told.deployment.promised.get("auc")):
        sentences.append(
            f"On all who were left alone its AUC is {results.auc:.3f}, against a promised {promised:.3f}."
        )
    if (rate := results.success_rate) and rate.value > 0:
        did = "caused" if told.aim > 0 else "prevented"
        ends = f"{percent(max(0.0, rate.low), 0)} to {percent(rate.high, 0)}"
        sentences.append(f"Contact {did} {percent(rate.value, 0)} of the outcomes ({ends}).")
    return sentences


def _groups(told: Told, results: Results) -> Grid:
    terms, counts = told.terms, told.campaign.counts
    names = (terms.acted, "Control group", "Sample below the cut-off", "Left below the cut-off")
    arms = results.contact, results.control, results.sample, results.below
    rows = [
        (
            name,
            people,
            arm and arm.known,
            _level(told, arm),
            arm and _interval(told, arm.mean),
            arm and told.level(arm.promised),
        )
        for name, people, arm in zip(names, counts, arms, strict=False)
        if people
    ]
    headings = [Heading("Group"), Heading("People", "integer"), Heading("With an outcome", "integer")]
    headings += [Heading(terms.rate, "number"), Heading("95% interval", "number")]
    return Grid([*headings, Heading("Promised", "number", "The mean of their scores.")], rows)


def _level(told: Told, arm: Arm | None) -> str | None:
    return told.level(arm.mean.value) if arm else None


def _interval(told: Told, estimate: Estimate) -> str:
    return f"{told.level(estimate.low)} to {told.level(estimate.high)}"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
