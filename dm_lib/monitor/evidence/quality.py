"""Evidently's own classification or regression report, less anything that would show single rows."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from evidently import (
    BinaryClassification,
    DataDefinition,
    Dataset,
    MulticlassClassification,
    Regression,
    Report,
)
from evidently.legacy.renderers.html_widgets import CounterData, counter
from evidently.presets import ClassificationPreset, RegressionQuality

from dm_lib.core.words import count, listing, number
from dm_lib.evaluate.predictions import Predictions
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.evidence.subject import Results
from dm_lib.monitor.evidence.text import inert

MAX_SCORES = 40_000  # rows times classes
PLOTTED_ROWS = 1_500  # ten for each point of Evidently's line plots
OUTCOME, SCORE = " outcome", " score"  # classes are trimmed, so none has these names


@dataclass(frozen=True)
class Quality:
    notes: list[str]
    widgets: list[Any] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)


def quality(results: Results) -> Quality:
    known, classes = results.known, results.known.task.classes
    notes = [f"{count(len(known), 'row')} with an outcome in “{known.task.target}”.", *results.notes]
    if len(known) < MIN_ROWS:
        return Quality([*notes, f"It takes {MIN_ROWS} to measure the model."])
    if len(known) > (most := MAX_SCORES // max(1, len(classes))):
        known = known.rows(np.sort(np.random.default_rng(0).choice(len(known), most, replace=False)))
        notes.append(f"The figures below are of a random sample of {most:,}; the verdict’s are of all.")
    if np.ptp(known.weight):
        notes.append("Evidently takes no weights, so the figures below are unweighted, unlike the verdict’s.")
    if not classes:
        return _amounts(known, notes)
    if not np.ptp(known.outcome):
        return Quality([*notes, f"All are “{classes[int(known.outcome[0])]}”, and it takes two classes."])
    return _two_classes(known, results.cutoff, notes) if len(classes) == 2 else _many_classes(known, notes)


def _labels(known: Predictions) -> np.ndarray:
    return np.array([inert(name) for name in known.task.classes], object)


def _two_classes(known: Predictions, cutoff: float, notes: list[str]) -> Quality:
    labels = _labels(known)
    rows = pd.DataFrame({OUTCOME: labels[known.outcome.astype(int)], SCORE: known.scores})
    task = BinaryClassification(target=OUTCOME, prediction_probas=SCORE, pos_label=labels[1])
    return _run(ClassificationPreset(probas_threshold=cutoff), rows, notes, classification=[task])


def _many_classes(known: Predictions, notes: list[str]) -> Quality:
    labels, places = _labels(known), known.outcome.astype(int)
    notes = [*notes, "Each row counts as its likeliest class, and figures are averaged over the classes."]
    if lacking := [name for place, name in enumerate(known.task.classes) if place not in places]:
        rows = pd.DataFrame({SCORE: labels[known.scores.argmax(axis=1)]})
        task = MulticlassClassification(target=OUTCOME, prediction_labels=SCORE)
        notes.append(f"No row is {listing(lacking, 'or')}, so there are no curves and no log loss.")
    else:
        # Evidently's log loss takes the columns to be in sorted order.
        rows = pd.DataFrame(known.scores, columns=labels)[sorted(labels)]
        task = MulticlassClassification(
            target=OUTCOME, prediction_probas=sorted(labels), prediction_labels=None
        )
    return _run(
        ClassificationPreset(), rows.assign(**{OUTCOME: labels[places]}), notes, classification=[task]
    )


def _amounts(known: Predictions, notes: list[str]) -> Quality:
    """Rows are put in order of prediction, so that Evidently's plots along them show calibration."""
    order, plots = np.argsort(known.scores, kind="stable"), len(known) >= PLOTTED_ROWS
    rows = pd.DataFrame({OUTCOME: known.outcome[order], SCORE: known.scores[order]})
    preset = RegressionQuality(pred_actual_plot=plots, error_plot=plots, error_distr=True)
    made = _run(preset, rows, notes, regression=[Regression(target=OUTCOME, prediction=SCORE)])
    # Its percentage error is astronomic if any outcome is 0, and its largest error is one row's.
    titles = {"MeanError": "Mean Error", "MAE": "MAE", "RMSE": "RMSE", "R2Score": "R²"}
    titles |= {"MAPE": "MAPE (%)"} if known.outcome.all() else {}
    named = {each.explicit_metric_id().partition("(")[0]: id for id, each in made.results.items()}
    kept = {title: made.results[named[metric]] for metric, title in titles.items()}
    counters = [CounterData(title, number(getattr(each, "mean", each).value)) for title, each in kept.items()]
    _, *widgets = made.widgets  # its own counters stop at two decimals
    if plots:
        widgets[0].params["counters"][0]["label"] = "Predicted vs Actual, from the Lowest Prediction Upward"
    results = {named[metric]: made.results[named[metric]] for metric in titles}
    return Quality(notes, [counter(counters=counters), *widgets], results)


def _run(preset: Any, rows: pd.DataFrame, notes: list[str], **task: Any) -> Quality:
    numbers = list(rows.select_dtypes("number"))
    definition = DataDefinition(
        numerical_columns=numbers, categorical_columns=[name for name in rows if name not in numbers], **task
    )
    with warnings.catch_warnings(
        action="ignore"
    ):  # of a precision with nothing predicted, which it shows as 0
        made = Report([preset]).run(Dataset.from_pandas(rows, definition)).to_snapshot_model()
    for result in made.metric_results.values():
        result.widget = None  # never shown, and some plot single rows
    _, *widgets = made.widgets  # its heading names our working column
    return Quality(notes, widgets, made.metric_results)
