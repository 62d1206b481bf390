"""Comparing the methods on every series, and fitting the chosen one to all that is known."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from msgspec import structs
from threadpoolctl import threadpool_limits

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part
from dm_lib.discover.forecasts.assessment import (
    BASELINE,
    NEAR,
    Assessment,
    Confirmation,
    Errors,
    SeriesResult,
    Standing,
    Trace,
    loss,
)
from dm_lib.discover.forecasts.backtest import ALL, EARLIER, LATER, Backtest, Plan, backtest
from dm_lib.discover.forecasts.forecaster import ForecastModel, SeriesModel
from dm_lib.discover.forecasts.preparing import Study
from dm_lib.discover.forecasts.series import Series
from dm_lib.discover.forecasts.settings import ForecastMethod, Technique
from dm_lib.model.arrays import Array

T = TypeVar("T")

TRACES = 4
_FEW_SERIES, _SOME_SERIES = 5, 50
_TECHNIQUES: tuple[Technique, ...] = (BASELINE, "exponential smoothing", "ARIMA", "regression", "average")


def train(
    study: Study, method: ForecastMethod, progress: Progress
) -> tuple[ForecastModel, Assessment, list[Trace]]:
    """The model, its assessment, and a trace of every series."""
    series, plan, stop = study.series, _plan(study, method), study.gathered.stop
    tests = _each(lambda n: backtest(series[n], plan), len(series), "Backtesting", part(progress, 0, 0.6))
    tested = [(each, test) for each, test in zip(series, tests, strict=True) if test]
    done, by_rmse = [test for _, test in tested], _intermittent(series)
    losses = _losses(done, ALL, by_rmse=by_rmse)
    chosen = _picked(losses) if method.technique == "best" else method.technique
    usual = _picked({k: v for k, v in losses.items() if k != "nowcast"}) if chosen == "nowcast" else chosen
    models = _each(
        lambda n: _final(series[n], tests[n], plan, chosen, usual),
        len(series),
        "Fitting",
        part(progress, 0.6, 1),
    )
    model = ForecastModel(study.layout, plan.season, plan.horizon, stop, chosen, usual, tuple(models))
    traces = [_trace(each, test, chosen, plan) for each, test in zip(series, tests, strict=True)]
    assessment = Assessment(
        method.technique == "best",
        tuple(_standing(done, name) for name in losses),
        by_rmse,
        max(len(test.records[BASELINE].replay) for test in done),
        plan.refits,
        float(
            np.nanmean(
                np.abs(np.concatenate([each.window(test.start, stop).values for each, test in tested]))
            )
        ),
        _confirmation(done, by_rmse=by_rmse) if method.technique == "best" else None,
        tuple(_result(*parts, chosen) for parts in zip(series, tests, models, strict=True)),
        tuple(traces[:TRACES]),
        Array.of(model.outlook([each.since(stop, stop) for each in series])),
        study.doubts,
    )
    return model, assessment, traces


def _each(work: Callable[[int], T], series: int, doing: str, progress: Progress) -> list[T]:
    done = []
    with threadpool_limits(1):  # the matrices are tiny, and threads only wait for one another
        for n in range(series):
            progress(n / series, f"{doing} series {n + 1:,} of {series:,}" if series > 1 else doing)
            done.append(work(n))
    return done


def _intermittent(series: Sequence[Series]) -> bool:
    """Whether zeros are common in the large series, whose errors decide the ranking."""
    sizes = [np.nansum(np.abs(each.values)) + 1e-300 for each in series]
    return bool(np.average([np.mean(each.values == 0) for each in series], weights=sizes) > 1 / 3)


def _plan(study: Study, method: ForecastMethod) -> Plan:
    informed = bool(study.layout.indicators)
    if method.technique == "nowcast" and not informed:
        raise UserError("A nowcast needs indicators. Choose some in the set-up, or choose another method.")
    rhythm, count = study.layout.calendar.rhythm, len(study.series)
    return Plan(
        (*_TECHNIQUES, "nowcast") if informed else _TECHNIQUES,
        method.season or rhythm.season,
        () if method.season == 1 else rhythm.cycles,
        method.horizon or min(rhythm.horizon, study.longest // 3),
        4 if count <= _FEW_SERIES else 2 if count <= _SOME_SERIES else 1,
        count <= _FEW_SERIES,
    )


def _errors(tests: Sequence[Backtest], technique: Technique, stretch: int = ALL) -> Errors:
    return Errors.of(np.sum([test.records[technique].sums[stretch] for test in tests], axis=(0, 1)))


def _losses(tests: Sequence[Backtest], stretch: int, *, by_rmse: bool) -> dict[Technique, float]:
    """The least first. Where methods tie, as on a constant series, the simplest leads."""
    losses = {name: loss(_errors(tests, name, stretch), by_rmse=by_rmse) for name in tests[0].records}
    return dict(sorted(losses.items(), key=lambda each: float(f"{each[1]:.9g}")))


def _picked(losses: dict[Technique, float]) -> Technique:
    best = next(iter(losses))
    near = losses["average"] < min((1 + NEAR) * losses[best], losses[BASELINE])
    return "average" if near and best != "nowcast" else best


def _mase(test: Backtest, technique: Technique) -> float | None:
    return _errors([test], technique).mae / test.naive_error if test.naive_error else None


def _standing(tests: Sequence[Backtest], technique: Technique) -> Standing:
    steps = np.sum([test.records[technique].sums[ALL] for test in tests], axis=0)
    scaled = [mase for test in tests if (mase := _mase(test, technique)) is not None]
    return Standing(
        technique,
        _errors(tests, technique),
        float(np.median(scaled)) if scaled else None,
        tuple(Errors.of(step) for step in steps if step[0]),
    )


def _confirmation(tests: Sequence[Backtest], *, by_rmse: bool) -> Confirmation | None:
    if _errors(tests, BASELINE, EARLIER).count < 10:
        return None
    early = _picked(_losses(tests, EARLIER, by_rmse=by_rmse))
    return Confirmation(early, _errors(tests, early, LATER), _errors(tests, BASELINE, LATER))


def _final(
    series: Series, test: Backtest | None, plan: Plan, chosen: Technique, usual: Technique
) -> SeriesModel:
    fitted = plan.fit(series, (usual, chosen))
    if test:
        fitted = {name: structs.replace(f, widths=test.records[name].widths) for name, f in fitted.items()}
    return SeriesModel(series.name, fitted[usual], fitted.get("nowcast"))


def _result(series: Series, test: Backtest | None, model: SeriesModel, chosen: Technique) -> SeriesResult:
    parts = (model.informed or model.usual).parts
    found = SeriesResult(
        series.name,
        int(np.count_nonzero(~np.isnan(series.values))),
        tuple(dict.fromkeys(each.form for each in parts)),
        any(each.scale.least is not None for each in parts),
    )
    if not test:
        return found
    errors, baseline = _errors([test], chosen), _errors([test], BASELINE)
    return structs.replace(found, errors=errors, baseline=baseline, mase=_mase(test, chosen))


def _trace(series: Series, test: Backtest | None, chosen: Technique, plan: Plan) -> Trace:
    replay = test.records[chosen].replay if test else np.empty(0)
    start = test.start if test else series.stop
    replay = np.r_[replay, np.full(series.stop - start - len(replay), np.nan)]
    shown = max(len(replay), 10 * plan.horizon, 60)
    return Trace(series.name, Array.of(series.values[-shown:]), Array.of(replay))
