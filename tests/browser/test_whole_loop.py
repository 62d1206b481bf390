import re

import pandas as pd
from playwright.sync_api import expect


def test_from_the_bank_file_to_a_monitored_model(user, server, shared_data, tmp_path):
    bank = shared_data / "bank-additional-full.csv"
    header, *lines = bank.read_text().splitlines()
    later = tmp_path / "later.csv"
    later.write_text("\n".join([header, *lines[-4000:]]))

    user.visit()
    user.fill("Project name", "Term deposits")
    user.click("Create project")
    user.sees("Term deposits", "State the objective")

    user.click("Go to Business understanding")
    user.fill("Objective", "Sell more term deposits with fewer calls.")
    user.fill("Cost per contact", 8)
    user.fill("Value per response", 80)
    user.click("Save objective and economics")
    user.sees("more than 10% respond")
    user.click("Add criterion")
    user.sees("Lift in the top 10% is at least 2")

    user.go("Data understanding")
    user.upload(bank)
    user.click("Import")
    user.sees("41,188")
    user.tab("Quality")
    user.sees(re.compile("pdays.*999"))
    user.tab("Target")
    user.choose("Target", "y")
    user.choose("Positive class", "yes")
    user.choose("Key", "(none)")
    user.click("Use this target")
    user.sees("picked at random")

    user.go("Data preparation")
    user.sees("Is “duration” known before the decision?")
    user.click("Accept recipe")
    user.click("Select columns")
    user.click("Exclude", "menuitem")
    user.choose("Columns", "duration")
    user.fill("Reason", "A call’s length is known only after the call.")
    user.click("Save step")
    user.sees("leaves out “duration”")
    assert "known before the decision?" not in user.text()
    user.tab("Preview")
    expect(user.main.get_by_test_id("stDataFrame").first.locator("th").first).to_have_text("age")

    user.go("Modeling")
    user.fill("Time budget (seconds)", 12)
    user.click("Find the best model", wait=False)
    expect(user.main.get_by_test_id("stProgress")).to_be_visible()
    user.reload()  # the job must outlive the page that started it
    user.sees("is selected, with a validation AUC", "Naive baseline", "Additive model")
    user.sees_charts(1)

    user.go("Evaluation")
    user.sees("The holdout is closed", "Expect less in a new period")
    user.click("Open the holdout")
    user.sees(re.compile(r"contact the top \d+% .* for a profit of \$[\d,]+"), "✓ Met", "random decile")
    user.sees_charts(2)
    auc = user.figure("AUC")
    assert 0.785 <= float(auc) < 0.85  # with `duration` it would be above 0.9

    user.go("Deployment")
    user.click(re.compile("^rocket_launch Deploy|^Deploy ."))
    user.upload(later)
    user.click("Score and check")
    assert re.search(r"“(euribor3m|nr\.employed|emp\.var\.rate|month)”.* drifted", user.text()), user.text()
    scores = pd.read_csv(user.download("Download scores"))
    given = pd.read_csv(later, sep=";")
    pd.testing.assert_frame_equal(scores.drop(columns="score"), given)
    assert scores.score.between(0, 1).all()
    assert scores.score[given.y == "yes"].mean() > scores.score[given.y == "no"].mean()
    user.tab("Evidently")
    expect(user.page.frame_locator("iframe").get_by_text("euribor3m").first).to_be_visible()
    user.tab("Over time")
    user.sees_charts(2)
    user.tab("Outcomes")
    user.sees_charts(5)

    server.restart()
    user.visit("evaluation")
    assert user.figure("AUC") == auc
    user.go("Deployment")
    assert "drifted" in user.text()
    user.go("Home")
    user.sees("Sell more term deposits with fewer calls.")
    assert user.text().count("Done") >= 5
