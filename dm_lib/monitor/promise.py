"""Whether a batch's outcomes keep the model's promise, in its skill and in its level."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from dm_lib.core.words import number, percent
from dm_lib.monitor import statistics
from dm_lib.monitor.delivered import Amounts, Classes, Delivered, Loss
from dm_lib.monitor.drift import CHANCE

AUC_LOSS = 0.03
LOG_LOSS_RISE = 0.05
MAE_RISE = 0.15  # of the promised MAE
BIAS = 0.25  # likewise
LEVEL_ODDS = 1.25
CLASS_ROWS = 10  # of each class, to judge a ranking

Standing = Literal["intact", "worse", "unclear"]


@dataclass(frozen=True)
class Reading:
    """`level` says how the level is off, and is empty if it is not."""

    skill: Standing
    verb: str
    figures: str
    level: str


def read(delivered: Delivered) -> Reading:
    if delivered.amounts:
        reading = _amounts(
            delivered.amounts, MAE_RISE if delivered.shortfall is None else delivered.shortfall
        )
    else:
        reading = _classes(delivered.classes) if delivered.classes else _two_classes(delivered)
    if not delivered.level_counts:
        return replace(reading, level="")
    return reading


def _two_classes(delivered: Delivered) -> Reading:
    auc = f"AUC {delivered.auc or 0:.3f} against {delivered.promised_auc:.3f} promised"
    did = f"were “{delivered.positive}”" if delivered.positive else "responded"
    rate = f"{percent(delivered.rate)} {did} against {percent(delivered.expected_rate)} expected"
    sample = _worth(delivered.rows, sum(delivered.basis or [math.inf]))
    off = _share_is_off(delivered.rate, delivered.expected_rate, round(sample), CHANCE)
    if not off and _lift_is_short(delivered):
        lift = f"top-decile lift {delivered.lift:.2f} against {delivered.promised_lift:.2f} promised"
        return Reading("worse", "ranks", f"{lift}, and {auc}", "")
    return Reading(_ranking(delivered), "ranks", auc, rate if off else "")


def _lift_is_short(delivered: Delivered) -> bool:
    """By more than the monitoring plan allows, and by more than chance does."""
    if delivered.shortfall is None or delivered.lift is None or delivered.scope:
        return False
    gap, share = delivered.promised_lift - delivered.lift, delivered.promised_lift / 10
    error = 10 * math.sqrt(
        max(0, share * (1 - share)) / _worth(delivered.responders, (delivered.basis or [math.inf])[0])
    )
    return (
        gap > delivered.shortfall * delivered.promised_lift
        and statistics.normal_chance(gap, error) < CHANCE / 2
    )


def _amounts(found: Amounts, rise: float) -> Reading:
    mae, bias = found.mae, abs(found.bias)
    off = bias > BIAS * mae.promised and 2 * statistics.normal_chance(bias, found.bias_error) < CHANCE
    level = f"outcomes average {number(found.mean)} against {number(found.predicted)} predicted"
    return _by_loss("MAE", number, mae, rise * mae.promised, level if off else "")


def _classes(found: Classes) -> Reading:
    chance = CHANCE / len(found.shares)
    off = [each for each in found.shares if _share_is_off(each.actual, each.expected, found.sample, chance)]
    level = ""
    if worst := max(off, key=lambda each: abs(each.actual - each.expected), default=None):
        level = f"{percent(worst.actual)} were “{worst.name}” against {percent(worst.expected)} expected"
    return _by_loss("log loss", "{:.3f}".format, found.log_loss, LOG_LOSS_RISE, level)


def _by_loss(name: str, spell: Callable[[float], str], loss: Loss, material: float, level: str) -> Reading:
    """What recalibrating would mend is not held against the model's skill."""
    judged = min(loss.value, loss.levelled) if level else loss.value
    standing: Standing = "intact"
    if (rise := judged - loss.promised) > material:
        standing = "worse" if statistics.normal_chance(rise, loss.error) < CHANCE / 2 else "unclear"
    proviso = " with the level put right," * (judged < loss.value)
    figures = f"{name} {spell(judged)}{proviso} against {spell(loss.promised)} promised"
    return Reading(standing, "predicts", figures, level)


def _ranking(delivered: Delivered) -> Standing:
    """Judged by AUC, since lift also falls when the response rate rises."""
    classes = (delivered.responders, delivered.rows - delivered.responders)
    if delivered.auc is None or min(classes) < CLASS_ROWS:
        return "unclear"
    loss = delivered.promised_auc - delivered.auc
    if loss < AUC_LOSS:
        return "intact"
    # The larger error of the two, since that of a very high AUC understates how far a sample can fall.
    error = max(statistics.auc_error(auc, *classes) for auc in (delivered.promised_auc, delivered.auc))
    if delivered.basis and min(delivered.basis):
        error = math.hypot(error, statistics.auc_error(delivered.promised_auc, *delivered.basis))
    return "worse" if statistics.normal_chance(loss, error) < CHANCE / 2 else "unclear"


def _worth(rows: float, basis: float) -> float:
    """What so many rows are worth as evidence against a promise that itself rests on only so many."""
    return 1 / (1 / max(1, rows) + 1 / max(1, basis))


def _share_is_off(actual: float, expected: float, rows: int, chance: float) -> bool:
    low, high = sorted((actual, expected))
    return (
        statistics.odds_grew(low, high, LEVEL_ODDS)
        and statistics.count_chance(round(actual * rows), rows, expected) < chance
    )
