"""Taking in a campaign's outcomes, and measuring it by them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from dm_lib.campaign.outcomes import EVENT, Reading, completed, events, followed, in_window, overlaid
from dm_lib.campaign.results import Followed, Results, measure
from dm_lib.campaign.selection import Group, contacted
from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.table import Column, Table, fold, unique_names
from dm_lib.core.words import count, listing, percent
from dm_lib.evaluate.economics import Economics
from dm_lib.ingest.report import CollectionReport
from dm_lib.model.task import Task, TwoClasses
from dm_lib.project.campaign_list import NAME, read_keyed
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.store.campaigns import Campaign, Outcomes
from dm_lib.store.catalog import Entry

_UNEVEN = 0.05  # between the shares of two groups that have an outcome


@dataclass(frozen=True)
class Loading:
    """The work of one load."""

    project: Project
    db: Db
    folder: Path
    campaign: Entry[Campaign]
    task: Task
    economics: Economics | None
    earlier: Outcomes | None

    def load(self, delivery: Delivery, reading: Reading, progress: Progress) -> tuple[Outcomes, Table]:
        """The record, and the table for the next model."""
        campaign, files = self.campaign.body, self.project.files
        people, window = files.table(campaign.people).sql, in_window(campaign.start, campaign.end)
        progress(0.05, "Reading the outcomes")
        given, report = read_keyed(self.project, delivery, reading.key, campaign.key, self.folder)
        before = self.earlier.reading if self.earlier else reading
        reading = replace(reading, margin=before.margin if reading.margin is None else reading.margin)
        reading = completed(reading, given, self.task, self.economics)
        reading = replace(reading, through=max(filter(None, (reading.through, before.through))))
        if reading.through and reading.through < campaign.start:
            raise UserError(
                f"“{campaign.name}” starts on {campaign.start}, so it had no outcomes by {reading.through}. "
                "Load them once it has begun."
            )
        refuse_misread(report, reading)

        progress(0.4, "Matching them by key")
        self.db.run(f"CREATE TEMP TABLE loaded AS {events(self.db, given, reading, self.task, people)}")
        nobody = given.headed and not report.rows and reading.absent != "unknown"
        matched, remarks = self._match(delivery.name, people, window, nobody)
        if not reading.day and (dated := [column.name for column in given.typed.columns if column.temporal]):
            remarks.append(
                f"No date was checked against the window. To do that, name {listing(dated, 'or')}."
            )
        kept = self._overlay(remarks)
        each = followed(people, kept.sql, window, reading.absent, not self.task.classes)
        self.db.run(f"CREATE TEMP TABLE followed AS {each} ORDER BY position")
        margin, measured = self._followed(reading)
        results = measure(measured, self.economics)
        progress(0.7, "Storing the outcomes")
        table = self._table(margin)
        outcomes = Outcomes(
            campaign=self.campaign.id,
            source=delivery.name,
            reading=reading,
            complete=bool(reading.through and reading.through >= campaign.end),
            matched=matched,
            margin=margin,
            events=files.keep_table("batches", kept),
            results=results,
            cautions=tuple(_cautions(campaign, measured, results, reading)),
            remarks=tuple(remarks),
        )
        return outcomes, table

    def _match(self, name: str, people: str, window: str, nobody: bool) -> tuple[int, list[str]]:
        """Put the load's events for the campaign's people in the table `matched`, and count their keys.

        `nobody` says that the load is a bare header, by which nobody responded.
        """
        db, campaign = self.db, self.campaign.body
        ours = f"(FROM {people} WHERE arm <= {Group.BELOW_THE_CUTOFF:d})"
        db.run(f"CREATE TEMP TABLE matched AS FROM loaded SEMI JOIN {ours} USING (key) WHERE outcome NOTNULL")
        rows, keys, outside = db.row(
            f"SELECT count(*), count(DISTINCT key), count(*) FILTER (NOT {window}) FROM matched"
        )
        if nobody:
            return 0, [f"“{name}” has no rows, so it adds no response."]
        if not rows:
            raise UserError(
                f"No row of “{name}” has both an outcome and a key of this campaign. Check its columns."
            )
        days = f"the response window, {campaign.start} to {campaign.end}"
        if outside and not self.earlier and not db.value(f"SELECT count(day) FROM matched WHERE {window}"):
            raise UserError(f"No date in “{name}” lies in {days}. Check the dates, or load it without them.")
        remarks = []
        if unused := db.value("SELECT count(*) FROM loaded") - rows:
            remarks.append(f"{count(unused, 'row')} had no outcome, or a key that is not in the campaign.")
        if outside:
            remarks.append(f"{count(outside, 'row')} fell outside {days}, and did not count.")
        return keys, remarks

    def _overlay(self, remarks: list[str]) -> Table:
        query = "FROM matched"
        if self.earlier:
            earlier = self.project.files.table(self.earlier.events)
            standing = overlaid(earlier.sql, "matched")
            query += f" UNION ALL {standing}"
            if replaced := earlier.rows - self.db.value(f"SELECT count(*) {standing}"):
                remarks.append(f"This load replaced {count(replaced, 'earlier row')} for the same people.")
        return Table.write(self.db, query, self.folder / "events.parquet", EVENT)

    def _followed(self, reading: Reading) -> tuple[float | None, Followed]:
        """The margin that applies to amounts, if there are any; and everybody's outcome."""
        query = "SELECT arm, rank, score, outcome, value, amount FROM followed"
        group, rank, score, outcome, value, amount = self.db.arrays(query)
        known, margin = ~np.isnan(amount), 1.0 if reading.margin is None else reading.margin
        if self.task.classes and not known.any():
            return None, Followed(group, rank, score, outcome, value)
        # A hit whose amount is missing counts as the average of the others.
        unit = np.where(known, amount, amount[known].mean()) if self.task.classes else np.ones(len(rank))
        return margin, Followed(group, rank, score, outcome, unit * margin, not self.task.classes)

    def _table(self, margin: float | None) -> Table:
        """Each person with a known outcome, as they were when scored. Scores and ranks stay out of it."""
        campaign, task = self.campaign.body, self.task
        scores = self.project.files.table(campaign.scores)
        realised = self.economics.realised_column if self.economics else None
        later = {fold(name) for name in (task.target, realised) if name}
        kept = [scores.column(name) for name in (*campaign.inputs, NAME.name) if fold(name) not in later]
        cells = {column: f"s.{sql.name(column.name)}" for column in kept}
        flag, amount = unique_names(
            ["contacted", realised if realised and margin == 1 else "outcome_amount"],
            [task.target, *(c.name for c in kept)],
        )
        cells[Column(flag, "boolean")] = f"f.arm IN ({Group.CONTACT:d}, {Group.SAMPLE:d})"
        if task.classes and margin is not None:
            cells[Column(amount, "number")] = "f.amount"
        if task.classes:
            no = task.negative if isinstance(task, TwoClasses) else f"not {task.positive}"
            label = f"CASE WHEN f.outcome > 0 THEN {sql.literal(task.positive)} ELSE {sql.literal(no)} END"
            cells[Column(task.target, "text")] = label
        else:
            cells[Column(task.target, "number")] = "f.outcome"
        select = ", ".join(f"{cell} AS {sql.name(column.name)}" for column, cell in cells.items())
        people = self.project.files.table(campaign.people).sql
        beside = (
            f"(FROM (SELECT position FROM {people}) LEFT JOIN followed USING (position) ORDER BY position)"
        )
        query = f"SELECT {select} FROM {scores.sql} s POSITIONAL JOIN {beside} f WHERE f.outcome NOTNULL"
        return Table.write(self.db, query, self.folder / "outcomes.parquet", cells)


def refuse_misread(report: CollectionReport, reading: Reading) -> None:
    """An outcome, an amount or a date that is lost or guessed at would change the result unseen."""
    used = {fold(name) for name in (reading.outcome, reading.amount, reading.day) if name}
    for column in report.columns:
        if column.misfits and fold(column.name) in used:
            raise UserError(
                f"“{column.name}” has {count(column.misfits, 'value')} that cannot be read as {column.type}s, "
                f"such as {listing(column.examples, most=3)}. Correct the file."
            )
    for finding in report.findings:
        if finding.code.startswith("ambiguous") and (not finding.column or fold(finding.column) in used):
            raise UserError(f"{finding.message} {finding.remedy}")


def _cautions(campaign: Campaign, people: Followed, results: Results, reading: Reading) -> list[str]:
    cautions, hit, reached = [], people.outcome > 0, contacted(people.group)
    if reading.absent == "no" and results.control and hit.any() and not hit[~reached].any():
        cautions.append(
            "Nobody who was left out is in these outcomes. If they cover only those contacted, the control "
            "group says nothing: load them again, with an absent key meaning “no if contacted”."
        )
    if reading.absent == "unknown" and not people.amounts and not (people.outcome == 0).any():
        cautions.append(
            "Every known outcome is a yes. If an absent key means no, load them again and say so."
        )
    if results.contact and results.control:
        ours = results.contact.known / campaign.counts[Group.CONTACT]
        theirs = results.control.known / campaign.counts[Group.CONTROL]
        if abs(ours - theirs) > _UNEVEN:
            cautions.append(
                f"Outcomes are known for {percent(ours)} of the contacts and {percent(theirs)} of the control "
                "group, so the two may no longer be alike."
            )
    return cautions
