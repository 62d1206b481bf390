import re

from playwright.sync_api import expect

from dm_lib.profile.views import VIEWS
from dm_lib.project.project import Project
from dm_lib.ui.navigation import PAGES


def test_first_start_builds_a_finished_demo_with_something_on_every_tab(user):
    user.visit()
    user.click("Build the demo", wait=False)
    expect(user.main.get_by_test_id("stProgress")).to_be_visible()
    user.wait()
    user.sees("Contact the top", "Act now")
    expect(user.page.get_by_text("generated data")).to_be_visible()

    project = Project.open("Mail-order demo")
    verdicts = [batch.verdict.level for batch in project.monitoring.history]
    assert verdicts == ["fine", "fine", "fix the feed", "fine", "retrain", "retrain"]
    assert "order_value" not in project.modeling.selected.result.inputs

    for title, _ in list(PAGES.values())[1:]:
        user.go(title)
        for name in user.main.get_by_role("tab").all_inner_texts():
            user.tab(name)
            assert user.main.get_by_role("tabpanel").inner_text().strip()

    user.go("Data understanding")
    user.tab("Explore")
    for view in VIEWS:
        user.click(view.title, "radio")
        user.sees_charts(0 if view.title == "Pivot table" else 1)
    user.choose("Rows", "region")
    user.open("Filter the rows")
    user.choose("Column", "club_member")
    user.fill("Value", "yes")
    user.click("Add filter")
    user.open("See the rows behind a cell")
    user.sees(re.compile(r"^[\d,]+ rows, of which the first"))
    user.fill("Note", "Members by region")
    user.click("Pin to the report")
    user.tab("Report")
    user.sees("Members by region")
    assert "Members by region" in user.download("Download the data report").read_text()

    user.tab("SQL")
    user.fill("Query", "SELECT count(*) AS n FROM customers")
    user.click("Run")
    assert user.download("Download as CSV").read_text() == "n\n24000\n"
    user.fill("Query", "DELETE FROM customers")
    user.click("Run")
    user.sees("Only a single SELECT")
