"""The figures of a batch's outcomes, each beside what was promised or expected."""

from dataclasses import dataclass

from dm_lib.monitor.delivered import Delivered
from dm_lib.report.cells import cell_text
from dm_lib.report.section import Block, Figure, Figures, Grid, Heading, Style

_AXES: dict[Style, str] = {"percent": ".1~%", "ratio": ".1f", "decimal": ".3~f", "number": ",.4~r"}


@dataclass(frozen=True)
class Pair:
    """One figure. `chart` titles its chart over time, if it has one."""

    title: str
    style: Style
    value: float | None
    promise: float
    side: str = "Promised"
    chart: str = ""

    @property
    def axis_format(self) -> str:
        return _AXES[self.style]


def pairs(got: Delivered) -> list[Pair]:
    if amounts := got.amounts:
        level = "Outcomes against the predictions"
        return [
            Pair("Mean", "number", amounts.mean, amounts.predicted, "Predicted", level),
            Pair("MAE", "number", amounts.mae.value, amounts.mae.promised, chart="Error against the promise"),
            Pair("RMSE", "number", amounts.rmse, amounts.promised_rmse),
        ]
    if classes := got.classes:
        loss, wrong = classes.log_loss, (classes.misclassified, classes.promised_misclassified)
        return [
            Pair("Log loss", "decimal", loss.value, loss.promised, chart="Log loss against the promise"),
            Pair("Misclassified", "percent", *wrong, chart="Mistakes against the promise"),
        ]
    return [
        Pair(
            "Response rate", "percent", got.rate, got.expected_rate, "Expected", "Response against the scores"
        ),
        Pair("Top-decile lift", "ratio", got.lift, got.promised_lift, chart="Lift against the promise"),
        Pair("AUC", "decimal", got.auc, got.promised_auc),
    ]


def outcome_blocks(got: Delivered) -> list[Block]:
    figures = [
        Figure(f"{p.title} ({p.side.lower()} {cell_text(p.promise, p.style)})", cell_text(p.value, p.style))
        for p in pairs(got)
        if p.value is not None
    ]
    if got.amounts:
        help = "The mean prediction less the mean outcome. Above zero, the model predicts too much."
        figures.append(Figure("Bias", cell_text(got.amounts.bias, "number"), help))
    if not got.classes:
        return [Figures(figures)]
    headings = [
        Heading("Class"),
        Heading("Share of outcomes", "percent"),
        Heading("Expected", "percent", "The mean of the class’s scores."),
    ]
    rows = [(share.name, share.actual, share.expected) for share in got.classes.shares]
    return [Figures(figures), Grid(headings, rows, "Classes")]
