"""Resetting what the champion's batches are held against. Its scores and its promises stay as they are."""

from collections.abc import Sequence

from dm_lib.core import sql
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import ROW, Relation
from dm_lib.core.words import count, listing
from dm_lib.model.scored import as_relation
from dm_lib.monitor.drift import MIN_ROWS
from dm_lib.monitor.reference import SCORE_COLUMN
from dm_lib.monitor.watching import watched
from dm_lib.project.project import Project
from dm_lib.project.review import remark
from dm_lib.project.watch.baselines import keep_baseline
from dm_lib.project.watch.batches import origin
from dm_lib.store.batches import Baseline, Reset
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Batch


def eligible_batches(project: Project) -> list[Entry[Batch]]:
    """Those that could be the reference: their rows were kept, and could be scored."""
    return [entry for entry in project.monitoring.batches if entry.body.inputs and entry.body.scored]


def latest_sound(project: Project) -> Entry[Batch] | None:
    sound = (e for e in reversed(eligible_batches(project)) if not e.body.verdict.broken)
    return next((entry for entry in sound if entry.body.rows >= MIN_ROWS), None)


def reference_batches(project: Project) -> list[Batch]:
    """Those that the champion's batches are held against; none, if it is its training rows."""
    reset = project.monitoring.reset(project.deployments.require_live())
    return [project.monitoring.batch(id).body for id in reset.body.batches] if reset else []


def reset_reference(
    project: Project, batches: Sequence[Entry[Batch]], reason: str, progress: Progress = silent
) -> None:
    """Hold later batches against these; or with none, against the training rows. The latest is checked again."""
    project.actor.require_analyst("change the project")
    live, monitoring = project.deployments.require_live(), project.monitoring
    reason = remark(reason, "Say why the reference is reset, since that changes what counts as drift.")
    chosen = {origin(entry): entry.body for entry in batches}
    if not (chosen or reference_batches(project)):
        raise UserError("The reference is the training rows already. Choose batches to reset it to.")
    progress(0.1, "Freezing the reference")
    baseline = _frozen(project, list(chosen.values())) if chosen else live.body.baseline
    with project.catalog.transaction() as records:
        if project.deployments.live != live:
            raise UserError("Somebody has just changed the champion. Look at it, then decide again.")
        records.append(Reset(deployment=live.id, baseline=baseline, batches=tuple(chosen), reason=reason))
    progress(0.6, "Checking the latest batch again")
    for entry in dict.fromkeys(map(origin, filter(None, [*monitoring.batches[-1:], monitoring.last_loaded]))):
        if (current := monitoring.current(monitoring.batch(entry))).body.deployment == live.id:
            monitoring.recheck(current)


def _frozen(project: Project, batches: Sequence[Batch]) -> Baseline:
    """The champion scores the rows afresh, since an earlier one may have checked them."""
    champion = project.deployments.scorer
    model, names = project.modeling.model(champion), [batch.name for batch in batches]
    with connect() as db:
        for n, batch in enumerate(batches):
            if not (batch.inputs and batch.scored):
                raise UserError(
                    f"“{batch.name}” was not scored, or its rows were not kept. Choose another batch."
                )
            rows = project.monitoring.rows(batch)
            scores = as_relation(db, model.task.ranked(model.score(db, rows)))
            inputs = watched(rows, model.recipe.inputs, champion.recipe.ignores_case)
            db.run(f"""CREATE TEMP TABLE part_{n} AS SELECT i.*, s.score AS {sql.name(SCORE_COLUMN)}
                       FROM {inputs.sql} i POSITIONAL JOIN {scores.sql} s WHERE s.score NOTNULL""")
        stacked = " UNION ALL ".join(f"FROM part_{n}" for n in range(len(batches)))
        db.run(f"CREATE TEMP TABLE seen AS SELECT *, row_number() OVER () AS {ROW} FROM ({stacked})")
        if (size := db.value("SELECT count(*) FROM seen")) < MIN_ROWS:
            raise UserError(
                f"A reference needs {MIN_ROWS} eligible rows, and this one would have {size}. Choose more batches."
            )
        name = (
            listing(names)
            if len(names) < 3
            else f"the {count(len(names), 'reference batch', 'reference batches')}"
        )
        trained = project.modeling.reference(champion)
        return keep_baseline(
            db, project.files, Relation("seen", inputs.columns), model.importance, name, trained
        )
