"""A batch as an Evidently snapshot. It holds only Evidently's own types, so its stock server can load it."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args

from evidently import Run
from evidently.core.metric_types import MetricConfig, MetricTestResult, SingleValue, metric_tests_widget
from evidently.core.report import metric_tests_stats
from evidently.core.serialization import ReportModel, SnapshotModel
from evidently.legacy.renderers.html_widgets import CounterData, counter

from dm_lib.core.db import Db
from dm_lib.core.words import count, listing, percent
from dm_lib.monitor.drift import Drift, worst_first
from dm_lib.monitor.evidence.checks import METRIC_PREFIX, Figure, Status, figures
from dm_lib.monitor.evidence.quality import quality
from dm_lib.monitor.evidence.subject import Subject
from dm_lib.monitor.evidence.table import drift_table
from dm_lib.monitor.evidence.text import inert, not_markdown


def snapshot(db: Db, subject: Subject) -> Any:
    found = sorted(figures(subject), key=lambda figure: get_args(Status).index(figure.status or "SUCCESS"))
    results = dict(map(_result, found))
    tests = [test for result in results.values() for test in result.tests]
    widgets = [*_headline(subject, found), *drift_table(db, subject)]
    if subject.results:
        measured = quality(subject.results)
        kind = "Classification" if subject.results.known.task.classes else "Regression"
        widgets += [_banner(f"{kind} Quality", " ".join(measured.notes)), *measured.widgets]
        results |= measured.results
    model = SnapshotModel(
        report=ReportModel(items=[]),
        name=inert(subject.name),
        timestamp=subject.at.replace(tzinfo=None),  # its server compares this with times that have no zone
        metadata={key: inert(value) for key, value in subject.metadata.items()},
        tags=[subject.verdict.level] if subject.verdict else [],
        metric_results=results,
        top_level_metrics=list(results),
        widgets=widgets,
        tests_widgets=[metric_tests_stats(tests), metric_tests_widget(tests)],
    )
    return Run.load_model(model)


def _result(figure: Figure) -> tuple[str, Any]:
    labels = {key: inert(value) for key, value in figure.labels.items()}
    id, title = " ".join([figure.metric, *labels.values()]), inert(figure.title)
    config = MetricConfig(metric_id=id, params={"type": METRIC_PREFIX + figure.metric, **labels})
    result = SingleValue(display_name=title, value=figure.value)
    result.set_metric_location(config)
    if figure.status:
        test = MetricTestResult(
            id=figure.metric,
            name=title,
            description=not_markdown(figure.note),
            status=figure.status,
            metric_config=config,
            test_config={},
        )
        result.set_tests([test])
    return id, result


def _banner(title: str, text: str) -> Any:
    return counter(counters=[CounterData(inert(text), title)])


def _headline(subject: Subject, found: Sequence[Figure]) -> Iterator[Any]:
    """In place of Evidently's own, which sees no dataset drift until half of the columns have drifted."""
    drift, verdict = subject.drift, subject.verdict
    if verdict:
        yield _banner(f"Verdict: {verdict.level}", verdict.sentence)
    else:
        yield _banner("Dataset Drift", _finding(drift))
    drifted = [column for column in drift.columns if column.drifted]
    totals = {
        "Rows": f"{drift.rows:,}",
        "Columns": f"{len(drift.columns):,}",
        "Drifted Columns": f"{len(drifted):,}",
        "Failed Tests": f"{sum(figure.status == 'FAIL' for figure in found):,}",
    }
    if subject.has_model:
        totals["Drifted Importance"] = percent(sum(column.importance for column in drifted), 0)
    yield counter(counters=[CounterData(label, value) for label, value in totals.items()])


def _finding(drift: Drift) -> str:
    if drift.absent:
        return f"The batch lacks {listing(drift.absent)}."
    if drift.too_small:
        return f"A batch of {count(drift.rows, 'row')} is too small to judge."
    if drifted := [column.name for column in worst_first(drift.columns) if column.drifted]:
        return f"Drift is detected in {listing(drifted)}."
    if changed := [column.name for column in drift.columns if column.changed]:
        return f"Missing values, new values or units have changed in {listing(changed)}."
    return drift.together or "Drift is not detected in any input."
