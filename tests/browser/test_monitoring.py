import re

import numpy as np
import pandas as pd

from dm_lib.evaluate.economics import Economics
from tests.support import customers, saved, trained


def test_a_table_is_cut_into_months_and_their_outcomes_come_later(user, server, tmp_path):
    server.home.mkdir(exist_ok=True)
    project = trained(server.home / "Spring", customers(2000), "logistic tree")
    project.business.update(economics=Economics(cost=7, value=20))
    project.deployments.deploy(project.modeling.candidate("logistic"))
    project.deployments.deploy(project.modeling.candidate("tree"), challenger=True)
    new = customers(1800, seed=1).assign(
        on=np.repeat(pd.date_range("2026-01-05", periods=3, freq="30D"), 600)
    )

    user.visit("deployment?project=Spring")
    user.sees("No batch has been checked")
    user.upload(saved(new.drop(columns="bought"), tmp_path / "spring.csv"))
    user.click("Cut into batches")
    user.click("Cut and check")
    user.sees("Verdict on “March 2026”: fine", "estimates from the calibrated scores")

    user.tab("Outcomes")
    early = new[:1200][lambda rows: rows.bought == "yes"]
    user.upload(saved(early[["id"]], tmp_path / "buyers.csv"))
    user.main.get_by_text("These rows would show anybody").click()
    user.click("Load and measure")
    user.sees(re.compile("In “February 2026”, top-decile lift was"), "Over 2 batches, profit comes to")
    user.sees_charts(5)
    user.tab("Challengers")
    user.sees("the champion on 1,200 outcomes")
