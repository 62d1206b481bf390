"""A batch's figures: delivered, or estimated until outcomes come, each beside what was promised."""

from dataclasses import dataclass, field

from dm_lib.core.words import count, money, percent
from dm_lib.evaluate.measures import Skill
from dm_lib.evaluate.terms import RESPONSE, Terms
from dm_lib.monitor.delivered import Delivered, Gauge
from dm_lib.monitor.drift import MIN_ROWS, Drift
from dm_lib.monitor.verdict import Verdict
from dm_lib.report.cells import cell_text
from dm_lib.report.section import Block, Figure, Figures, Grid, Heading, Style, Text

ESTIMATED = (
    "These are estimates from the calibrated scores, not measurements. They follow a change in who is scored, "
    "but cannot see a change in how people behave."
)
_GAUGES: dict[Gauge, tuple[str, Style]] = {
    "level": ("Mean", "number"),
    "lift": ("Top-decile lift", "ratio"),
    "auc": ("AUC", "decimal"),
    "log_loss": ("Log loss", "decimal"),
    "misclassified": ("Misclassified", "percent"),
    "mae": ("MAE", "number"),
    "rmse": ("RMSE", "number"),
    "profit": ("Profit", "integer"),
}
_AXES: dict[Style, str] = {
    "percent": ".1~%",
    "ratio": ".2~f",
    "decimal": ".3~f",
    "number": ",.4~r",
    "integer": ",.0f",
}


@dataclass(frozen=True)
class Wording:
    """How the figures of one deployment are named and spelled."""

    terms: Terms = RESPONSE
    currency: str = ""
    amounts: bool = False
    positive: str | None = None
    """The class to name, where no economics say what it means."""

    def title(self, gauge: Gauge) -> str:
        if gauge != "level" or self.amounts:
            return _GAUGES[gauge][0]
        return f"Rate of “{self.positive}”" if self.positive else self.terms.rate

    def style(self, gauge: Gauge) -> Style:
        return "percent" if gauge == "level" and not self.amounts else _GAUGES[gauge][1]

    def axis_format(self, gauge: Gauge) -> str:
        return _AXES[self.style(gauge)]

    def spell(self, gauge: Gauge, value: float) -> str:
        return (
            money(round(value), self.currency) if gauge == "profit" else cell_text(value, self.style(gauge))
        )


@dataclass(frozen=True)
class Reading:
    """One figure of one batch. The promise of the level is what the batch's own scores expect."""

    value: float | None = None
    promise: float | None = None
    interval: tuple[float, float] | None = None
    estimate: float | None = None


@dataclass(frozen=True)
class BatchPoint:
    name: str
    verdict: Verdict
    drift: Drift
    delivered: Delivered | None = None
    estimate: dict[Gauge, float] = field(default_factory=dict)
    promised: Skill = field(default_factory=dict)
    promised_profit: float | None = None
    wording: Wording = field(default_factory=Wording)

    @property
    def readings(self) -> dict[Gauge, Reading]:
        """The scores of a broken feed are wrong, so they give no estimate."""
        measured = _measured(self.delivered) if self.delivered else {}
        estimate = {} if self.verdict.broken else self.estimate
        promised: dict[Gauge, float | None] = {**self.promised, "profit": self.promised_profit}  # type: ignore[dict-item]
        found = {}
        for gauge in _GAUGES:
            value, promise = measured.get(gauge, (None, None))
            if value is not None or gauge in estimate:
                interval = self.delivered.intervals.get(gauge) if self.delivered else None
                promise = promised.get(gauge) if promise is None else promise
                found[gauge] = Reading(value, promise, interval, estimate.get(gauge))
        return found


def _measured(got: Delivered) -> dict[Gauge, tuple[float | None, float | None]]:
    profit: dict[Gauge, tuple[float | None, float | None]] = {"profit": (got.profit, None)}
    if amounts := got.amounts:
        return profit | {
            "level": (amounts.mean, amounts.predicted),
            "mae": (amounts.mae.value, amounts.mae.promised),
            "rmse": (amounts.rmse, amounts.promised_rmse),
        }
    if classes := got.classes:
        return profit | {
            "level": (got.rate, got.expected_rate),
            "log_loss": (classes.log_loss.value, classes.log_loss.promised),
            "misclassified": (classes.misclassified, classes.promised_misclassified),
        }
    return profit | {
        "level": (got.rate, got.expected_rate),
        "lift": (got.lift, got.promised_lift),
        "auc": (got.auc, got.promised_auc),
    }


def outcome_blocks(point: BatchPoint) -> list[Block]:
    """The delivered figures; or the estimated ones, if there are no outcomes."""
    got, words, figures = point.delivered, point.wording, []
    for gauge, each in point.readings.items():
        side = "expected" if gauge == "level" else "promised"
        promise = "" if each.promise is None else f"{side} {words.spell(gauge, each.promise)}"
        if each.value is not None:
            ends = " to ".join(words.spell(gauge, end) for end in each.interval or ())
            help = f"The 95% interval is {ends}." if ends else ""
            figures.append(Figure(words.title(gauge), words.spell(gauge, each.value), help, promise))
        elif each.estimate is not None and not got:
            about = f"≈ {words.spell(gauge, each.estimate)}"
            figures.append(Figure(words.title(gauge), about, beside=f"estimate; {promise}".strip("; ")))
    if not got:
        return (
            [Figures(figures), Text(f"No outcomes have come yet. {ESTIMATED}", quiet=True)] if figures else []
        )
    if got.amounts:
        help = "The mean prediction less the mean outcome. Above zero, the model predicts too much."
        figures.append(Figure("Bias", cell_text(got.amounts.bias, "number"), help))
    blocks: list[Block] = [Figures(figures), Text(extent(got), quiet=True)]
    if got.classes:
        headings = [
            Heading("Class"),
            Heading("Share of outcomes", "percent"),
            Heading("Expected", "percent", "The mean of the class’s scores."),
        ]
        blocks.append(Grid(headings, [(s.name, s.actual, s.expected) for s in got.classes.shares], "Classes"))
    return blocks


def extent(got: Delivered) -> str:
    """Which rows the figures were measured on, and how far they can be trusted."""
    part = f", for {percent(got.share, 0)} of the rows" * (got.share < 1)
    notes = {
        f"Measured on {count(got.rows, 'outcome')}{part}.": True,
        f"They are known for {got.scope}, so each promise is the one for such rows.": got.scope
        and not got.campaign,
        f"“{got.campaign}” changed the outcomes of those it contacted, so the model is measured on the others, "
        "against the promise for such rows. The Campaigns tab has its profit.": got.campaign,
        got.treatment: got.treatment,
        f"The response window is open until {got.open_until}, so they are incomplete.": got.open_until,
        f"Fewer than {MIN_ROWS} decide nothing.": got.rows < MIN_ROWS,
    }
    return " ".join(note for note, applies in notes.items() if applies)
