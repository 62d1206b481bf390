import pandas as pd

from dm_lib.project.project import Project
from tests.support import learners


def test_many_classes_and_an_amount_from_the_target_tab_to_a_batch(user, home, shared_data):
    penguins = shared_data / "penguins.csv"
    project = Project.open("Penguins", create=True)
    project.tables.describe(project.tables.import_file(penguins).body.name)

    def deployed_and_checked(learner):
        project = Project.open("Penguins")
        project.preparation.adopt()
        project.deployments.deploy(project.modeling.train(learners(learner)))
        user.go("Deployment")
        user.upload(penguins)
        user.click("Score and check")
        return pd.read_csv(user.download("Download scores"))

    user.visit("data?tab=Target")
    user.choose("Target", "species")
    user.choose("Class of interest", "Gentoo")
    user.click("Use this target")
    user.sees("has 3 classes, and is “Gentoo”")
    scores = deployed_and_checked("logistic")
    assert (scores.prediction == scores.species).mean() > 0.95
    user.sees("the model delivers (log loss", "Score for Gentoo")

    user.go("Data understanding")
    user.open("Change the target")
    user.choose("Target", "body_mass_g")
    user.sees("Regression: models will predict")
    user.click("Use this target")
    user.sees("Skew", "2 rows with no outcome")
    user.sees_charts(2)
    scores = deployed_and_checked("linear")
    assert scores.score.corr(scores.body_mass_g) > 0.9
    user.sees("the model delivers (MAE", "Bias")
    assert "contact" not in user.text()
    user.tab("Outcomes")
    user.sees("Error against the promise")
    user.sees_charts(3)
