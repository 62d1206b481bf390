"""The panels that a deployment's project starts with in Evidently's own app."""

import json
from typing import Any

from evidently.legacy.utils import NumpyEncoder
from evidently.sdk.models import DashboardModel, DashboardTabModel, PanelMetric
from evidently.sdk.panels import bar_plot_panel, line_plot_panel

from dm_lib.model.task import Task


def dashboard_json(task: Task) -> str:
    tabs = {"Drift": _drift(), "Data quality": _data_quality(), "Outcomes": _outcomes(task)}
    dashboard = DashboardModel(
        tabs=[
            DashboardTabModel(title=name, panels=[each.id for each in panels])
            for name, panels in tabs.items()
        ],
        panels=[panel for panels in tabs.values() for panel in panels],
    )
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
    about = "Share of rows, in the most important inputs"
    return [
        bar_plot_panel("Rows", [_series("RowCount", "Rows")], "Those that the model applies to", "half"),
        _lines(
            "Schema",
            "All should be 0",
            _series("AbsentColumnCount", "Absent columns"),
            _series("RescaledColumnCount", "Columns in other units"),
            _series("UnreadableValueCount", "Unreadable values"),
        ),
        _lines("Missing values", about, _series("MissingValueCount", "{{column}}", role="leading")),
        _lines("New values", about, _series("OutListValueCount", "{{column}}", role="leading")),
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
