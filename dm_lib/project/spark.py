"""A batch that lives on Spark: scored and counted there, and judged here."""

import os
from dataclasses import dataclass
from functools import partial, reduce

from pyspark.sql import DataFrame

from dm_lib.core.errors import UserError
from dm_lib.export.loaded import reading
from dm_lib.export.spark import Job
from dm_lib.ingest.options import DateOrder, DecimalMark
from dm_lib.model.given import misfit_remark
from dm_lib.monitor.drift import Counts, Drift, compare
from dm_lib.monitor.parts import count_part
from dm_lib.monitor.reference import Reference
from dm_lib.monitor.verdict import Verdict, judge
from dm_lib.project.examining import score_title
from dm_lib.project.portable import habits_of
from dm_lib.project.project import Project


@dataclass(frozen=True)
class SparkBatch:
    """`drift` and `verdict` are None unless a model is deployed."""

    model: str
    rows: int
    scored: DataFrame
    remarks: tuple[str, ...]
    drift: Drift | None = None
    verdict: Verdict | None = None


def check(
    frame: DataFrame,
    folder: str | os.PathLike[str],
    deployment: str | None = None,
    date_order: DateOrder | None = None,
    decimal: DecimalMark | None = None,
) -> SparkBatch:
    """With the deployed model, or else the selected one. Nothing is recorded in the project."""
    project = Project.open(os.fspath(folder), deployment=deployment)
    live, candidate = project.deployments.live, project.deployments.scorer
    model, habits = project.modeling.model(candidate), habits_of(project, candidate)
    reference = (
        project.files.load(project.monitoring.baseline(live).reference_file, Reference) if live else None
    )
    job = Job(model, habits, frame, reading(date_order, decimal))
    if not (reference or job.reads_text):
        return SparkBatch(candidate.name, frame.count(), job.scored(), ())

    surveyed = job.survey(
        partial(count_part, model, reference, candidate.recipe.ignores_case) if reference else None
    )
    remarks = tuple(misfit_remark(column) for column in surveyed.readings if column.misfits)
    if not reference:
        return SparkBatch(candidate.name, surveyed.rows, job.scored(), remarks)
    if not surveyed.rows:
        raise UserError("The batch has no rows. Give one that has some.")
    drift = compare(reference, reduce(Counts.__add__, surveyed.found), score_title(model.task))
    watched = {column.name for column in model.recipe.inputs}
    unreadable = {c.name: habits.surplus(c, surveyed.rows) for c in surveyed.readings if c.name in watched}
    return SparkBatch(
        candidate.name, surveyed.rows, job.scored(), remarks, drift, judge(drift, None, unreadable)
    )
