import sqlite3

import pandas as pd

from dm_lib.campaign.selection import Group
from dm_lib.project.campaigns import Campaigns
from dm_lib.project.project import Project
from tests.campaign.conftest import deployed, project  # noqa: F401
from tests.support import customers, saved


def test_from_a_list_to_its_results_and_a_database(project, user, tmp_path):  # noqa: F811
    people = customers(3000, seed=1)
    user.visit("deployment?tab=Campaigns")
    user.upload(saved(people.drop(columns="bought"), tmp_path / "people.csv"))
    user.fill("Name", "May *1*")
    user.fill("Control group (%)", 30)
    user.fill_date("First day", "2024-05-01")
    user.main.get_by_text("a suppression list").click()
    user.wait()
    user.main.locator("input[type=file]").last.set_input_files(
        saved(people[["id"]][:500], tmp_path / "out.csv")
    )
    user.sees("on another list")
    user.click("Make the campaign")
    user.sees("500 of the 500 keys")
    listed = pd.read_csv(user.download("List as CSV"))
    held = Campaigns(Project(project.folder)).named("May *1*").body.counts[Group.CONTROL]
    assert user.figure("On the list") == f"{len(listed):,}" and held == round(0.3 * (held + len(listed)))

    buyers = people[(people.bought == "yes") & (people.id.isin(listed.id) | (people.index % 4 == 0))]
    user.open("Load outcomes")
    user.upload(saved(buyers[["id"]], tmp_path / "buyers.csv"))
    user.main.get_by_text("No. These rows").click()
    user.wait()
    user.click("Load and measure")
    user.sees("The campaign raised the response rate")
    user.sees_charts(1)

    user.open("Write to a database")
    user.fill("Address", f"sqlite:///{tmp_path / 'crm.db'}")
    user.click("Write the table")
    stored = pd.read_sql("SELECT id FROM may_1_contacts", sqlite3.connect(tmp_path / "crm.db"))
    assert stored.id.equals(listed.id)
