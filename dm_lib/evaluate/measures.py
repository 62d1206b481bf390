"""The figures that models are judged and ranked by."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from dm_lib.core.params import Param, Settings
from dm_lib.core.words import money, number, percent
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.summary import Summary, summarise
from dm_lib.model.task import Kind, Task

Code = Literal["auc", "lift", "log_loss", "misclassified", "rmse", "mae", "mse", "r2"]
Ranked = Literal["the usual", "AUC", "Lift", "Profit", "Log loss", "Misclassified", "RMSE", "MAE", "R²"]
Skill = dict[Code, float]
"""Each measure that suits the task. Lift is the top tenth's."""

_CLASSES: tuple[Kind, ...] = ("two classes", "many classes")
_AMOUNTS: tuple[Kind, ...] = ("regression",)


@dataclass(frozen=True)
class Measure:
    title: str
    help: str
    of: Callable[[Summary], float]
    higher_is_better: bool
    tasks: tuple[Kind, ...]
    spell: Callable[[float], str] = "{:z.3f}".format

    @property
    def noun(self) -> str:
        """The title within a sentence."""
        return self.title if self.title.isupper() else self.title.lower()

    def merit(self, value: float) -> float:
        """The value, turned so that more is better."""
        return value if self.higher_is_better else -value


def lift_at(depth: float) -> Measure:
    title = "Top-decile lift" if depth == 0.1 else f"Lift in the top {percent(depth)}"
    help = f"The response rate among the best {percent(depth)}, divided by the overall rate."
    return Measure(title, help, lambda s: s.ranking.lift_at(depth), True, _CLASSES, "{:z.2f}".format)


def best_profit(economics: Economics, rows: int) -> Measure:
    population = economics.population or rows

    def most(summary: Summary) -> float:
        depths = (summary.ranking.rows / summary.ranking.total).clip(max=economics.deepest(population))
        return float(economics.profit(summary.ranking, population, depths).max())

    help = "At the model’s own best cut-off, within the budget and capacity."
    return Measure(
        "Profit", help, most, True, (*_CLASSES, *_AMOUNTS), lambda value: money(value, economics.currency)
    )


def _explained(summary: Summary) -> float:
    return 1 - summary.squared_error / (summary.squared_deviation - summary.deviation**2)


MEASURES: dict[Code, Measure] = {
    "auc": Measure(
        "AUC",
        "The chance that a responder outscores a non-responder: 0.5 is guessing and 1 is perfect.",
        lambda s: s.ranking.auc,
        True,
        _CLASSES,
    ),
    "lift": lift_at(0.1),
    "log_loss": Measure(
        "Log loss",
        "How surprised the model is by what happened. 0 is perfect.",
        lambda s: s.log_loss,
        False,
        _CLASSES,
    ),
    "misclassified": Measure(
        "Misclassified",
        "The share of rows whose likeliest class was wrong.",
        lambda s: s.wrong,
        False,
        _CLASSES,
        percent,
    ),
    "rmse": Measure(
        "RMSE",
        "The root of the mean squared error, in the target’s units. Large misses weigh most.",
        lambda s: math.sqrt(s.squared_error),
        False,
        _AMOUNTS,
        number,
    ),
    "mae": Measure(
        "MAE", "The average miss, in the target’s units.", lambda s: s.absolute_error, False, _AMOUNTS, number
    ),
    "mse": Measure(
        "MSE", "The mean (average) squared error, or ASE.", lambda s: s.squared_error, False, _AMOUNTS, number
    ),
    "r2": Measure("R²", "The share of the target’s variance that is explained.", _explained, True, _AMOUNTS),
}
_LEADING: dict[Kind, Code] = {"two classes": "auc", "many classes": "log_loss", "regression": "rmse"}


def leading(task: Task) -> Code:
    """The measure that a task is reported by."""
    return _LEADING[task.kind]


def skill(predictions: Predictions) -> Skill | None:
    """None where the rows cannot show any: they lack the positive class or the rest, or have one amount."""
    if not len(predictions) or predictions.hits.min() == predictions.hits.max():
        return None
    summary = summarise(predictions)
    return {code: each.of(summary) for code, each in MEASURES.items() if predictions.task.kind in each.tasks}


class Yardstick(Settings, frozen=True):
    """The project's own criterion for ranking models."""

    measure: Annotated[
        Ranked,
        Param("Rank models by", "The usual is AUC for two classes, log loss for many, and RMSE for amounts."),
    ] = "the usual"
    depth: Annotated[float, Param("In the top", "", 0.001, 1, share=True, when=("measure", "Lift"))] = 0.1

    def chosen(self, task: Task, economics: Economics | None, rows: int) -> Measure:
        """The task's usual measure stands in for one that does not suit it, or that lacks economics."""
        return self.named(task, economics, rows) or MEASURES[leading(task)]

    def named(self, task: Task, economics: Economics | None, rows: int) -> Measure | None:
        known = {each.title: each for each in MEASURES.values()} | {"Lift": lift_at(self.depth)}
        known |= {"Profit": best_profit(economics, rows)} if economics else {}
        measure = known.get(self.measure)
        return measure if measure and task.kind in measure.tasks else None
