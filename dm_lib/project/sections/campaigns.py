"""What campaigns came to."""

from dm_lib.project.campaigns import Campaigns
from dm_lib.project.project import Project
from dm_lib.report.campaigns import Told, campaign_section, trend_section
from dm_lib.report.section import Block, Section, Text
from dm_lib.store.campaigns import Campaign
from dm_lib.store.catalog import Entry


def told(project: Project, campaign: Entry[Campaign]) -> Told:
    campaigns = Campaigns(project)
    about = campaigns.outcomes(campaign), campaigns.deployment(campaign), campaigns.task(campaign)
    return Told(campaign.body, *about)


def one(project: Project, campaign: Entry[Campaign]) -> Section:
    return campaign_section(told(project, campaign), remarks=project.actor.may_edit)


def trend(project: Project) -> Section:
    """The campaigns of the deployment that the project is turned to."""
    return trend_section([told(project, campaign) for campaign in Campaigns(project).own])


def overview(project: Project) -> list[Block]:
    """For the report: every campaign in a line, and the latest that has outcomes in full. No row is quoted."""
    everyone = [told(project, campaign) for campaign in Campaigns(project).all]
    blocks = list(trend_section(everyone).blocks)
    if measured := [each for each in everyone if each.outcomes]:
        latest = campaign_section(measured[-1], remarks=False)
        blocks += [Text(f"The latest campaign with outcomes is “{latest.title}”."), *latest.blocks]
    return blocks
