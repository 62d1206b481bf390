"""A goal's batches: each is held against the live model, and given one verdict."""

from pathlib import Path
from typing import Any

from dm_lib.core import sql
from dm_lib.core.db import Db, connect
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import ROW, Column, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.monitor.drift import Drift, with_joint, worst_first
from dm_lib.monitor.verdict import Verdict, judge
from dm_lib.monitor.watching import sample_query, watched
from dm_lib.project.goals.goal import AnyGoal
from dm_lib.project.goals.models import Fitted, Models
from dm_lib.project.goals.release import Release
from dm_lib.project.goals.scoring import Scoring
from dm_lib.project.goals.setups import no_rows, passing
from dm_lib.project.intake import Delivery, Intake
from dm_lib.project.watch.sameness import Likeness
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.goals import GoalBatch, GoalRepeat
from dm_lib.store.snapshots import Snapshots

_GRAVITY = ("fine", "watch", "recalibrate", "retrain", "fix the feed")


class Batches:
    def __init__(
        self,
        goal: AnyGoal,
        catalog: Catalog,
        files: Snapshots,
        models: Models,
        release: Release,
        scoring: Scoring,
    ) -> None:
        self._goal, self._catalog, self._files = goal, catalog, files
        self._models, self._release, self._scoring = models, release, scoring

    @property
    def all(self) -> list[Entry[GoalBatch]]:
        """Those of the live model, oldest first."""
        live = self._release.live
        return [entry for entry in self._catalog.all(GoalBatch) if live and entry.body.model == live.name]

    @property
    def latest(self) -> Entry[GoalBatch] | None:
        """The newest batch, or an earlier one if its rows have been loaded again since."""
        loads = {entry.id: entry for entry in self.all}
        loads |= {e.id: loads[e.body.batch] for e in self._catalog.all(GoalRepeat) if e.body.batch in loads}
        return loads[max(loads)] if loads else None

    @property
    def speaker(self) -> GoalBatch | None:
        """The batch whose verdict stands: the last loaded. One that could not judge lifts no alarm."""
        loaded = [entry.body for entry in (*self.all, self.latest) if entry][::-1]
        telling = next(filter(self._tells, loaded), None)
        return telling if telling and telling.verdict.needs_action else next(iter(loaded), None)

    def figures(self, batch: GoalBatch) -> Any:
        """In the goal's own form, or None."""
        return self._files.load(batch.figures_file, self._goal.figures) if batch.figures_file else None

    def drift(self, batch: GoalBatch) -> Drift | None:
        return self._files.load(batch.drift_file, Drift) if batch.drift_file else None

    def check(self, delivery: Delivery, name: str | None = None, progress: Progress = silent) -> GoalBatch:
        """Judge and record a batch. The same rows, loaded again, give their first record."""
        live = self._release.require_live()
        with connect() as db, self._files.scratch() as folder:
            intake = self._scoring.take_in(db, live, delivery, folder, part(progress, 0, 0.4))
            digest, rest = _digest(db, intake.rows), part(progress, 0.4, 1)
            earlier, name = self._recorded(digest), name or delivery.name
            batch = earlier.body if earlier else self._judge(db, live, intake, name, digest, folder, rest)
        with self._catalog.transaction() as records:
            if not (earlier := self._recorded(digest)):
                records.append(batch)
            elif earlier != self.latest:
                records.append(GoalRepeat(earlier.id))
        return earlier.body if earlier else batch

    def _judge(
        self, db: Db, live: Fitted, intake: Intake, name: str, digest: str, folder: Path, progress: Progress
    ) -> GoalBatch:
        """A batch that the model cannot take still gets a verdict."""
        population = None if intake.absent else live.setup.body.population
        rows, figures, carried = passing(db, intake.rows, population, folder), None, None
        progress(0, "Measuring drift")
        drift = self._drift(db, live, rows) if rows.rows else None
        if intake.refusal or not rows.rows:
            verdict = Verdict("fix the feed", str(intake.refusal or no_rows(name, population)))
        else:
            with self._files.scratch() as place:
                checked = self._goal.check(db, self._models.mined(live), rows, place, part(progress, 0.2, 1))
            figures, verdict, carried = checked.figures, checked.verdict, checked.carried
            if drift:
                unreadable = {c.name: intake.unreadable.get(fold(c.name), 0) for c in drift.columns}
                verdict = _graver(verdict, judge(drift, None, unreadable), drift)
        return GoalBatch(
            model=live.name,
            name=name,
            digest=digest,
            rows=intake.rows.rows,
            verdict=verdict,
            figures_file=None if figures is None else self._files.save("batches", figures),
            drift_file=self._files.save("batches", drift) if drift else None,
            remarks=intake.remarks,
            carried_file=self._files.save("batches", carried) if carried else None,
        )

    def _drift(self, db: Db, live: Fitted, rows: Table) -> Drift | None:
        """Of each watched input, and of the links between them."""
        drift, reference = self._scoring.drift(db, live, rows), self._models.reference(live)
        if not (drift and reference):
            return None
        trained = self._files.table(live.setup.source.table).numbered
        if population := live.setup.body.population:
            trained = trained.where(population.holds(trained))
        inputs = tuple(Column(column.name, column.type) for column in reference.columns)
        sides = (watched(side, inputs, ignore_case=False, carry=(ROW,)) for side in (trained, rows.numbered))
        before, after = (Relation(f"({sample_query(side)})", side.columns) for side in sides)
        return with_joint(db, drift, reference, before, after)

    def _tells(self, batch: GoalBatch) -> bool:
        """A goal says “watch” of too few rows. Only its inputs' drift can show that there were enough."""
        drift = self.drift(batch)
        return batch.verdict.level != "watch" or bool(drift and not drift.too_small)

    def _recorded(self, digest: str) -> Entry[GoalBatch] | None:
        return next((entry for entry in self.all if entry.body.digest == digest), None)


def _digest(db: Db, rows: Table) -> str:
    """Equal for equal rows whatever their order and that of the columns."""
    header = sql.literal(",".join(sorted(map(fold, rows.names))))  # a mended header makes another batch
    return str(db.value(f"SELECT sum(hash({Likeness((), None).row(rows)}, {header})) FROM {rows.sql}"))


def _graver(own: Verdict, inputs: Verdict, drift: Drift) -> Verdict:
    """One verdict from the goal's own and that on its inputs. Only the graver gives advice."""
    outranked = _GRAVITY.index(inputs.level) > _GRAVITY.index(own.level)
    moved = [column.name for column in worst_first(drift.columns) if column.changed]
    if inputs.level == "fix the feed" or drift.too_small or not (moved or drift.together):
        return inputs if outranked else own
    alone = (
        f"{listing(moved, most=4)} {'has' if len(moved) == 1 else 'have'} drifted since training."
        if moved
        else ""
    )
    finding = f"{alone} {drift.together}".strip()
    if not outranked:
        return Verdict(own.level, f"{finding} {own.sentence}")
    advice = "Fit the model again on recent data." if inputs.needs_action else "Watch the next batches."
    return Verdict(inputs.level, f"{finding} {advice}")
