"""The long work of campaigns and of writing to a database. An upload is kept after a refusal, to try again."""

from pathlib import Path

from dm_lib.campaign.outcomes import Reading
from dm_lib.campaign.plan import Plan
from dm_lib.core.progress import Progress
from dm_lib.ingest.writeback import Destination
from dm_lib.project.campaign_list import Suppression
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.intake import Delivery
from dm_lib.project.project import Project
from dm_lib.project.work import Work


class MakeCampaign(Work, frozen=True):
    title = "Making the campaign"

    name: str
    delivery: Delivery
    plan: Plan
    suppress: tuple[Suppression, ...]

    def run(self, project: Project, progress: Progress) -> None:
        Campaigns(project).create(self.name, self.delivery, self.plan, self.suppress, progress)
        for rows in (self.delivery, *(each.rows for each in self.suppress)):
            project.files.discard(Path(rows.path or ""))


class LoadOutcomes(Work, frozen=True):
    title = "Loading the outcomes"

    campaign: str
    delivery: Delivery
    reading: Reading

    def run(self, project: Project, progress: Progress) -> None:
        campaigns = Campaigns(project)
        campaigns.load_outcomes(campaigns.named(self.campaign), self.delivery, self.reading, progress)
        project.files.discard(Path(self.delivery.path or ""))


class WriteTable(Work, frozen=True):
    title = "Writing to the database"

    table: str
    destination: Destination

    def run(self, project: Project, progress: Progress) -> None:
        project.tables.write(self.table, self.destination, progress)
