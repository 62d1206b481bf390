"""A project's campaigns: their lists, their outcomes, and the tables that these become."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.core.db import connect
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.output import check_destination, holds_text, write_rows
from dm_lib.core.progress import Progress, silent
from dm_lib.core.table import fold
from dm_lib.evaluate.policy import Policy
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.report import CollectionReport, ColumnReading
from dm_lib.model.task import Task
from dm_lib.project.campaign_list import Draft, Suppression
from dm_lib.project.campaign_outcomes import Loading
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.tables import sql_name
from dm_lib.store.campaigns import CAMPAIGN, Campaign, Outcomes, Withdrawal
from dm_lib.store.catalog import Entry
from dm_lib.store.records import Deployment, Source
from dm_lib.store.snapshots import StoredTable

NOT_FOR_CREDIT_RISK = (
    "Campaigns do not apply to credit risk: nobody is contacted, and a control group would approve loans that "
    "the policy declines. Score the applications with “decision” added, and check them as a batch once their "
    "outcomes are known."
)
_LONGEST_NAME = 50
_TABLES = ("scores", "contacts", "outcomes")


@dataclass(frozen=True)
class Offer:
    """A measured rate, for this field of today's economics."""

    field: str
    label: str
    measured: float
    low: float
    high: float
    today: float


class Campaigns:
    """Records hold only aggregates, so a reviewer may read them. All else here needs an analyst."""

    def __init__(self, project: Project) -> None:
        self._project, self._catalog = project, project.catalog

    @property
    def all(self) -> list[Entry[Campaign]]:
        """Those of every deployment that have not been withdrawn, in the order in which they start."""
        gone = {entry.body.campaign for entry in self._catalog.all(Withdrawal)}
        standing = (entry for entry in self._catalog.all(Campaign) if entry.id not in gone)
        return sorted(standing, key=lambda entry: entry.body.start)

    @property
    def own(self) -> list[Entry[Campaign]]:
        """Those of the deployment that the project is turned to."""
        versions = {version.id for version in self._project.deployments.line.versions}
        return [entry for entry in self.all if entry.body.deployment in versions]

    def named(self, name: str) -> Entry[Campaign]:
        if found := next((entry for entry in self.all if fold(entry.body.name) == fold(name)), None):
            return found
        raise unknown("campaign", name, (entry.body.name for entry in self.all))

    def outcomes(self, campaign: Entry[Campaign]) -> Outcomes | None:
        loads = (entry.body for entry in reversed(self._catalog.all(Outcomes)))
        return next((load for load in loads if load.campaign == campaign.id), None)

    def deployment(self, campaign: Entry[Campaign]) -> Deployment:
        return self._catalog.get(Deployment, campaign.body.deployment).body

    def policy(self, campaign: Entry[Campaign]) -> Policy:
        return self.deployment(campaign).policy

    def task(self, campaign: Entry[Campaign]) -> Task:
        return self._project.modeling.candidate(self.deployment(campaign).model).design.task

    def tables(self, campaign: Entry[Campaign]) -> list[str]:
        """The names of the project's tables that it has made so far."""
        return [_table(campaign.body.name, part) for part in _TABLES[: 3 if self.outcomes(campaign) else 2]]

    def create(
        self,
        name: str,
        delivery: Delivery,
        plan: Plan | None = None,
        suppress: Sequence[Suppression] = (),
        progress: Progress = silent,
    ) -> Entry[Campaign]:
        """Score the rows with the champion, and draw the list."""
        self._project.actor.require_analyst("make a campaign")
        if self._project.deployments.require_live().body.policy.approves:
            raise UserError(NOT_FOR_CREDIT_RISK)
        self.check_name(name := name.strip())
        with connect() as db, self._project.files.scratch() as folder:
            campaign = Draft(self._project, db, folder, name, plan or Plan()).draw(
                delivery, suppress, progress
            )
        made = (
            self._source(name, "scores", campaign.scores),
            self._source(name, "contacts", campaign.contacts),
        )
        with self._catalog.transaction() as records:
            self.check_name(name)
            records += [campaign, *made]
        return self.named(name)

    def check_name(self, name: str) -> None:
        if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
            raise UserError(f"A campaign needs a name of 1 to {_LONGEST_NAME} ordinary characters. Give one.")
        for other in self.all:
            if sql_name(other.body.name) == sql_name(name):
                raise UserError(f"There is already a campaign “{other.body.name}”. Give another name.")
        for part in _TABLES:
            self._check_table(name, part)

    def export(self, campaign: Entry[Campaign], out: Path) -> int:
        """Write those to contact and nobody else, the best first."""
        check_destination(out)
        stored = campaign.body.spelled if holds_text(out) else campaign.body.contacts
        return write_rows(self._project.files.table(stored), out)

    def load_outcomes(
        self, campaign: Entry[Campaign], delivery: Delivery, reading: Reading, progress: Progress = silent
    ) -> Outcomes:
        """Lay these outcomes over those loaded before, and measure the campaign again."""
        self._project.actor.require_analyst("load outcomes")
        name, seen, files = campaign.body.name, self.outcomes(campaign), self._project.files
        about = self.task(campaign), self.policy(campaign).economics, None if reading.afresh else seen
        with connect() as db, files.scratch() as folder:
            outcomes, table = Loading(self._project, db, folder, campaign, *about).load(
                delivery, reading, progress
            )
            made = self._source(name, "outcomes", files.keep_table("tables", table))
        with self._catalog.transaction() as records:
            if campaign not in self.all or self.outcomes(campaign) != seen:
                raise UserError(f"Somebody has just changed “{name}”. Look at it, then load these again.")
            self._check_table(name, "outcomes")
            records += [outcomes, made]
        return outcomes

    def withdraw(self, campaign: Entry[Campaign]) -> None:
        """For a list that was never used. A poor result cannot be made to disappear this way."""
        with self._catalog.transaction() as records:
            if self.outcomes(campaign):
                raise UserError(
                    f"“{campaign.body.name}” has outcomes, so it stays. Correct those if need be."
                )
            records.append(Withdrawal(campaign.id))

    def offer(self, campaign: Entry[Campaign]) -> Offer | None:
        """The measured success rate, once the window has closed, if today's economics have a use for it."""
        outcomes, then = self.outcomes(campaign), self.policy(campaign).economics
        today = self._project.evaluation.economics
        rate = (
            outcomes.results.success_rate
            if outcomes and outcomes.complete and not outcomes.cautions
            else None
        )
        if not (rate and then and today and then.kind == today.kind):
            return None
        field = "save_rate" if today.kind == "churn" else "success_rate"
        measured, low, high = (max(0.0, each) for each in (rate.value, rate.low, rate.high))
        return Offer(field, field.replace("_", " "), round(measured, 3), low, high, getattr(today, field))

    def adopt(self, campaign: Entry[Campaign]) -> Offer:
        """Put the measured rate in the economics. What is live stays as it is until the next deployment."""
        offer, economics = self.offer(campaign), self._project.evaluation.economics
        if not (economics and self.policy(campaign).economics):
            raise UserError(
                f"A measured rate goes into the economics, and “{campaign.body.name}” was drawn without any, or "
                "the project has none now. State them on the Business page, and deploy again before the next campaign."
            )
        if not offer:
            raise UserError(
                f"“{campaign.body.name}” has measured no rate for today’s economics. That takes a control group, "
                "and outcomes on both sides for the whole response window."
            )
        self._project.business.update(economics=replace(economics, **{offer.field: offer.measured}))
        return offer

    def _check_table(self, name: str, part: str) -> None:
        tables = self._project.tables
        known = tables.sources.get(tables.spelled(_table(name, part)))
        if known and known.body.report.format != CAMPAIGN:
            raise UserError(f"The campaign would replace the table “{known.body.name}”. Use another name.")

    def _source(self, name: str, part: str, table: StoredTable) -> Source:
        with connect() as db:
            cells = ", ".join(f"count({column.sql})" for column in table.columns)
            filled = db.row(f"SELECT {cells} FROM {self._project.files.table(table).sql}")
        readings = tuple(
            ColumnReading(c.name, c.type, missing=table.rows - n)
            for c, n in zip(table.columns, filled, strict=True)
        )
        report = CollectionReport(
            source=name, format=CAMPAIGN, options=ReadOptions(), columns=readings, rows=table.rows
        )
        return Source(name=_table(name, part), table=table, report=report, misfits=None)


def _table(campaign: str, part: str) -> str:
    return f"{sql_name(campaign)}_{part}"
