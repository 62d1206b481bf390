"""The batches of a deployment, as they stand. Each change to one is a new record that revises the first."""

from collections import Counter
from datetime import date
from pathlib import Path

from msgspec.structs import replace

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.output import write_rows
from dm_lib.core.table import ROW, Relation, Table, fold
from dm_lib.core.words import listing
from dm_lib.model.scored import ranked_column
from dm_lib.monitor.drift import Drift
from dm_lib.monitor.reference import Reference
from dm_lib.project.deployment import Deployments
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.scores import tie_break
from dm_lib.store.batches import Baseline, Reset
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.records import Batch, Cause, Deployment, Repeat
from dm_lib.store.reviews import MonitoringPlan
from dm_lib.store.snapshots import Snapshots

PRIORITY = '" priority"'  # beside a batch's stored rows; import trims names, so none of theirs is this


class Batches:
    def __init__(
        self, catalog: Catalog, files: Snapshots, modeling: Modeling, deployments: Deployments
    ) -> None:
        self._catalog, self._files, self._modeling, self._deployments = catalog, files, modeling, deployments
        # Finding one reads every model, and there may be many batches.
        self._scorers: dict[str, Candidate] = {}

    @property
    def plan(self) -> MonitoringPlan | None:
        return entry.body if (entry := self._catalog.latest(MonitoringPlan)) else None

    @property
    def records(self) -> list[Entry[Batch]]:
        """Those of every version of the deployment, revisions included, oldest first."""
        own = {version.id for version in self._deployments.line.versions}
        return [entry for entry in self._catalog.all(Batch) if entry.body.deployment in own]

    @property
    def batches(self) -> list[Entry[Batch]]:
        """Each once, as last revised: by date, and within a day in the order in which they came."""
        revised = {origin(entry): entry for entry in self.records}.values()
        return sorted((entry for entry in revised if entry.body.cause != "discard"), key=self._day)

    @property
    def history(self) -> list[Batch]:
        return [entry.body for entry in self.batches]

    @property
    def last_loaded(self) -> Entry[Batch] | None:
        """The batch whose rows were loaded last, for the first time or again."""
        return next(reversed(self._by_load), None)

    @property
    def latest(self) -> Batch | None:
        """The live model's batch of the latest date; or of several, the one that was loaded last."""
        own = [entry for entry in reversed(self._by_load) if self.by_live_model(entry.body)]
        return max(own, key=self._day).body if own else None

    @property
    def labels(self) -> dict[int, str]:
        """By record, each batch's name; with its date if others share the name, and its number if that too."""
        batches = self.batches
        names = Counter(entry.body.name for entry in batches)
        dated = [e.body.name + f", {self.days(e)[0]}" * (names[e.body.name] > 1) for e in batches]
        shared = Counter(dated)
        return {
            e.id: name + f" ({n})" * (shared[name] > 1)
            for n, (e, name) in enumerate(zip(batches, dated, strict=True), 1)
        }

    @property
    def loads(self) -> dict[int, Entry[Batch]]:
        """By the id of its record, each load of rows, for the first time or again."""
        records = {entry.id: entry for entry in self.records}
        loads = {id: entry for id, entry in records.items() if entry.body.cause == "load"}
        return loads | {
            r.id: records[r.body.batch] for r in self._catalog.all(Repeat) if r.body.batch in records
        }

    @property
    def _by_load(self) -> list[Entry[Batch]]:
        loads = self.loads
        last = {origin(loads[id]): id for id in sorted(loads)}
        return sorted(self.batches, key=lambda entry: last[origin(entry)])

    def _day(self, entry: Entry[Batch]) -> date:
        """A date that is mistyped into the future must not stay the latest."""
        return min(self.days(entry)[1], self._came(entry))

    def _came(self, entry: Entry[Batch]) -> date:
        return self.batch(origin(entry)).at.astimezone().date()

    def repeated(self, entry: Entry[Batch]) -> bool:
        """Whether the last load brought nothing but this batch's rows again."""
        again = self._catalog.latest(Repeat)
        return bool(
            again and again.id > self.records[-1].id and self.current(self.batch(again.body.batch)) == entry
        )

    def by_live_model(self, batch: Batch) -> bool:
        live = self._deployments.live
        return bool(live and self.deployment(batch).model == live.body.model)

    def batch(self, id: int) -> Entry[Batch]:
        return self._catalog.get(Batch, id)

    def current(self, entry: Entry[Batch]) -> Entry[Batch]:
        """The last revision of the same batch."""
        return next(each for each in reversed(self._catalog.all(Batch)) if origin(each) == origin(entry))

    def revise(self, revisions: dict[int, Batch], cause: Cause) -> list[Entry[Batch]]:
        """Put each batch in place of the record with that id; or none, if somebody else has been quicker."""
        seen = [self.batch(id) for id in revisions]
        with self._catalog.transaction() as records:
            for entry in seen:
                if self.current(entry) != entry:
                    raise UserError(f"Somebody has just changed the batch “{entry.body.name}”. Try again.")
                records.append(replace(revisions[entry.id], first=origin(entry), cause=cause))
        return [self.current(entry) for entry in seen]

    def loaded(self, entry: Entry[Batch]) -> Entry[Batch]:
        """Put on record that this batch is the one loaded last."""
        if self.current(entry) != self.last_loaded:
            self._catalog.add(Repeat(entry.id))
        return entry

    def newcomers(self, batch: Batch) -> list[Version]:
        """The challengers that have not yet tried to score it."""
        done = {batch.deployment, *(shadow.version for shadow in batch.shadows)}
        return [version for version in self._deployments.line.challengers if version.id not in done]

    def named(self, name: str) -> Entry[Batch]:
        """The batch of this label or number."""
        labels = self.labels
        for n, (id, label) in enumerate(labels.items(), 1):
            if fold(name) == fold(label) or (name == str(n) and name not in labels.values()):
                return self.batch(id)
        if several := [label for id, label in labels.items() if fold(self.batch(id).body.name) == fold(name)]:
            raise UserError(f"Several batches are called “{name}”. Name {listing(several[::-1], 'or', 4)}.")
        raise unknown("batch", name, reversed(labels.values()))

    def discard(self, entry: Entry[Batch]) -> None:
        """Take a batch that was loaded by mistake out of every figure. The history keeps it."""
        self.revise({entry.id: entry.body}, "discard")

    def days(self, entry: Entry[Batch]) -> tuple[date, date]:
        """Its first and its last day; or if those are not known, the day on which it first came."""
        return entry.body.days or (self._came(entry), self._came(entry))

    def version(self, batch: Batch) -> Version:
        return self._catalog.get(Deployment, batch.deployment)

    def deployment(self, batch: Batch) -> Deployment:
        return self.version(batch).body

    def scorer(self, batch: Batch) -> Candidate:
        name = self.deployment(batch).model
        if name not in self._scorers:
            self._scorers[name] = self._modeling.candidate(name)
        return self._scorers[name]

    def drift(self, batch: Batch) -> Drift:
        return self._files.load(batch.drift_file, Drift)

    def reset(self, version: Version) -> Entry[Reset] | None:
        """The last change to the version's reference."""
        return next((e for e in reversed(self._catalog.all(Reset)) if e.body.deployment == version.id), None)

    def baseline(self, version: Version) -> Baseline:
        """What the version's next batch will be held against."""
        return reset.body.baseline if (reset := self.reset(version)) else version.body.baseline

    def held_against(self, batch: Batch) -> Baseline:
        return batch.baseline or self.deployment(batch).baseline

    def reference(self, batch: Batch) -> Reference:
        return self._files.load(self.held_against(batch).reference_file, Reference)

    def rows(self, batch: Batch) -> Table:
        """As the model read them; or as they were given, for a batch of project format 2."""
        return self._files.table(batch.inputs) if batch.inputs else self.scored(batch)

    def scored(self, batch: Batch) -> Table:
        if not batch.scored:
            raise UserError(f"“{batch.name}” could not be scored. Correct it, and load it again.")
        return self._files.table(batch.scored)

    def contacts(self, batch: Batch) -> Relation:
        """The rows that the policy acts on, the best first, carrying ROW."""
        rows, design = self.scored(batch), self.scorer(batch).design
        order = PRIORITY if self.deployment(batch).policy.value_column else ranked_column(design.task).sql
        best = f"ORDER BY {order} DESC, {tie_break(rows, design.key)}, {ROW} LIMIT {batch.contacts}"
        return Relation(f"(FROM {rows.numbered.sql} {best})", rows.columns)

    def export(self, batch: Batch, out: Path, contacts_only: bool = False) -> None:
        """Write the batch with its scores: every row in order, or those to contact."""
        write_rows(self.contacts(batch) if contacts_only else self.scored(batch), out)


def origin(entry: Entry[Batch]) -> int:
    """The id of the batch's first record, which all of its revisions share."""
    return entry.body.first or entry.id
