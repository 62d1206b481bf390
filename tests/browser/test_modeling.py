import pandas as pd

from tests.support import customers, saved, usual_project


def test_from_chosen_techniques_to_a_promoted_challenger_and_a_scored_file(user, home, tmp_path):
    project = usual_project(home / "p", "logistic tree", 600)
    project.deployments.deploy(project.modeling.selected)

    user.visit("modeling")
    user.open("Rank by another figure")
    user.fill("Rule or score", "spend > 80")
    user.click("Compare with this rule")
    user.sees("Current rule")
    user.tab("Train more")
    user.click("Combine models", "radio")
    user.click("Train the combination")
    user.choose("Selected model", "Stacked blend (run 3)")
    user.sees("Stacked blend ✓")
    user.tab("Assess")
    user.click("Draw the learning curve")
    user.sees("Confusion matrix", "Variance")
    user.sees_charts(4)
    user.tab("Model card")
    user.sees("validation rows favoured")

    user.go("Deployment")
    user.click("Add it as a challenger")
    user.tab("Versions")
    user.click("Promote")
    user.sees("as version 2 of “main”")
    user.click("Roll back to version 1")
    user.sees("as version 1 of “main”")
    user.tab("Score")
    user.upload(saved(customers(50, seed=1), tmp_path / "next.csv"))
    user.click("Only score, to a file")
    user.click("Decile")
    user.page.get_by_role("button", name="Score", exact=True).click()
    user.wait()
    assert sorted(pd.read_csv(user.download("Download next scores")).decile) == sorted([*range(1, 11)] * 5)
