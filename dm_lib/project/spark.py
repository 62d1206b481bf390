"""A batch that lives on Spark: scored and counted there, and judged here."""

import os
from dataclasses import dataclass
from functools import partial, reduce
from hashlib import sha256

import msgspec
from pyspark.sql import DataFrame

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import Table
from dm_lib.export.loaded import reading
from dm_lib.export.spark import Job
from dm_lib.ingest.options import DateOrder, DecimalMark
from dm_lib.model.given import misfit_remark
from dm_lib.monitor.drift import Counts, Drift, compare
from dm_lib.monitor.parts import count_part
from dm_lib.monitor.verdict import Verdict, judge
from dm_lib.project.portable import habits_of
from dm_lib.project.project import Project
from dm_lib.project.watch.examining import score_title
from dm_lib.store.records import Batch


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
    reference = project.monitoring.examiner.reference(live) if live else None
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


def record(project: Project, name: str, batch: SparkBatch) -> None:
    """Put a batch that has a verdict among the deployment's. Its rows stay on the cluster; equal counts count once."""
    if not (batch.drift and batch.verdict):
        return
    monitoring, files, live = project.monitoring, project.files, project.deployments.require_live()
    digest = sha256(msgspec.json.encode(batch.drift)).hexdigest()
    if same := next((entry for entry in monitoring.batches if entry.body.digest == digest), None):
        monitoring.loaded(same)
        return
    baseline = monitoring.baseline(live)
    with connect() as db, files.scratch() as folder:
        nothing = f"FROM {files.table(baseline.sample).sql} LIMIT 0"
        sample = files.keep_table(
            "batches", Table.write(db, nothing, folder / "sample.parquet", baseline.sample.columns)
        )
    made = Batch(
        deployment=live.id,
        name=name,
        digest=digest,
        rows=batch.rows,
        scored=None,
        contacts=0,
        sample=sample,
        drift_file=files.save("batches", batch.drift),
        verdict=batch.verdict,
        delivered=None,
        remarks=(*batch.remarks, "It was scored on Spark, so only its counts are kept here."),
        baseline=baseline,
    )
    project.catalog.add(made)
