"""Generated rows whose columns are easy to misread."""

import numpy as np
import pandas as pd

from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from tests.support import customers, learners, saved


def members(rows=600, seed=0):
    """Customers with a day-first date, a code with a leading zero, and a yes or no."""
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), "D")
    return customers(rows, seed).assign(
        joined=days.strftime("%d/%m/%Y"),
        zip=rng.choice(["01234", "02100", "90210"], rows),
        card=rng.choice(["yes", "no"], rows),
    )


def members_project(folder, *names, rows=600):
    """A project whose models read every column, and score only those who spend over 15."""
    project = Project.open(str(folder / "project"), create=True)
    project.tables.import_file(saved(members(rows), folder / "members.csv"))
    project.tables.describe("members")
    project.data.choose_target(Choice("members", "bought", key="id", population="spend > 15"))
    project.preparation.save([])
    project.modeling.train(learners(*names))
    return project
