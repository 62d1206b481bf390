import re

import pandas as pd

from dm_lib.evaluate.economics import Economics
from dm_lib.project.project import Project
from tests.support import customers, saved, trained

AWKWARD = "*$a$ [b](c)*"


def test_an_analyst_reads_fixes_compares_and_checks_a_decision(user, home, tmp_path):
    home.mkdir(exist_ok=True)
    frame = customers(2000).replace({"North": AWKWARD})
    project = trained(home / "offers", frame, "tree")
    project.business.update(economics=Economics(kind="churn", offer_cost=40))
    user.visit("evaluation?project=offers")
    user.sees("Make the offer to the top", "The holdout is closed")
    user.click("KS", "radio")
    user.sees_charts(2)
    assert pd.read_csv(user.download("Download as CSV"))["Cum. gain"].iloc[-1] == 1

    user.tab("Compare")
    user.open("Scores made elsewhere")
    user.upload(saved(frame[["id", "spend"]][::-1], tmp_path / "agency.csv"))
    user.click("Add the scores")
    user.sees("agency (outside)", "may have been trained on these rows", "validation rows")
    user.click("Open the holdout")
    user.sees(re.compile(r"On the same [\d,]+ holdout rows"), "opened once")
    user.sees_charts(2)

    user.tab("Profit")
    user.main.get_by_role("slider").press("End")
    user.wait()
    user.click("Fix this as the policy")
    user.sees("Make the offer to everyone, for", "An analyst fixed the depth")
    assert Project.open("offers").evaluation.policy(project.modeling.selected).fixed_depth == 1

    user.tab("Robustness")
    user.choose("Segment or period", "region")
    user.sees(AWKWARD, "Selection rates")
    user.sees_charts(2)
