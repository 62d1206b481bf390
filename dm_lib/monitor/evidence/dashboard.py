"""The panels that a deployment's project starts with in Evidently's own app."""

import json
from typing import Any

from evidently.legacy.utils import NumpyEncoder
from evidently.sdk.models import DashboardModel, PanelMetric
from evidently.sdk.panels import bar_plot_panel, line_plot_panel

from dm_lib.model.task import Task


def dashboard_json(task: Task) -> str:
    dashboard = DashboardModel(tabs=[], panels=[*_drift(), *_outcomes(task), *_data_quality()])
    return json.dumps(dashboard.dict(), cls=NumpyEncoder)


def _series(metric: str, legend: str, **labels: str) -> Any:
    return PanelMetric(metric=metric, legend=legend, metric_labels=labels)


def _lines(title: str, about: str, *series: Any, size: str = "half") -> Any:
    return line_plot_panel(title, list(series), about, size)


def _drift() -> list[Any]:
    return [
        bar_plot_panel("Verdict", [_series("Verdict", "{{level}}")], "One for each batch", stacked=True),
        _lines("Drifted columns", "How many inputs", _series("DriftedColumnsCount", "Columns")),
        _lines("Their importance", "Their share of the model", _series("DriftedImportance", "Share")),
        _lines(
            "PSI of the score and the most important inputs",
            "Material from 0.1 and severe from 0.25, if beyond chance",
            *(_series("PopulationStability", "{{column}}", role=role) for role in ("score", "leading")),
            size="full",
        ),
    ]


def _data_quality() -> list[Any]:
    return [
        bar_plot_panel("Rows", [_series("RowCount", "Rows")], "Those that the model applies to", "half"),
        _lines(
            "Schema",
            "All should be 0",
            _series("AbsentColumnCount", "Absent columns"),
            _series("RescaledColumnCount", "Columns in other units"),
            _series("UnreadableValueCount", "Unreadable values"),
        ),
        _lines(
            "Missing and new values",
            "The largest rise in any input, as a share of rows",
            _series("LargestRise", "{{of}}"),
            size="full",
        ),
    ]


def _outcomes(task: Task) -> list[Any]:
    if not task.classes:
        skill, level = "MAE", "Mean amount"
        own = [_series("RMSE", "RMSE"), _series("MeanError", "Mean error", value_type="mean")]
    else:
        skill, level = "AUC" if len(task.classes) == 2 else "Log loss", "Share of the class of interest"
        own = [_series(name, name.removesuffix("Score")) for name in ("Precision", "Recall", "F1Score")]
    return [
        _lines(skill, "Delivered against promised", _series("Skill", "{{side}}")),
        _lines(level, "Actual against what the scores expect", _series("Level", "{{side}}")),
        _lines("Model quality", "As Evidently measures it, without weights", *own, size="full"),
    ]
