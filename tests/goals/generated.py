"""Generated tables with something for each goal to find. A later `part` continues the first."""

import numpy as np
import pandas as pd

from dm_lib.project.project import Project
from tests.support import saved


def people(part=0, rows=600):
    """Three kinds of customer, who differ in spend, visits and channel."""
    rng = np.random.default_rng(part)
    kind = rng.integers(0, 3, rows)
    return pd.DataFrame(
        {
            "customer_id": [f"SECRET{part}-{n:04}" for n in range(rows)],
            "Spend": rng.normal(np.array([100, 300, 500])[kind], 25).round(2),
            "Visits": rng.normal(np.array([40, 10, 25])[kind], 3).round(1),
            "Channel": np.array(["Shop", "Web", "Phone"])[np.where(rng.random(rows) < 0.9, kind, 0)],
        }
    )


def orders(part=0, baskets=600):
    """Bread brings butter, and beer brings crisps."""
    rng = np.random.default_rng(part)
    lines = []
    for n in range(baskets):
        items = set(rng.choice(["Bread", "Beer", "Milk", "Tea", "Soap", "Rice", "Eggs", "Jam"], 2))
        items |= {
            b for a, b in (("Bread", "Butter"), ("Beer", "Crisps")) if a in items and rng.random() < 0.8
        }
        lines += [(f"SECRET{part}-{n:04}", item) for item in sorted(items)]
    return pd.DataFrame(lines, columns=["OrderID", "Product"])


def sales(part=0):
    """Five years of a yearly cycle on a trend, then six months in each later part."""
    steps = np.arange(60) if not part else 54 + 6 * part + np.arange(6)
    amounts = (
        200 + steps + 30 * np.sin(steps * np.pi / 6) + np.random.default_rng(part).normal(0, 2, len(steps))
    )
    months = pd.date_range("2015-01-01", periods=120, freq="MS")[steps]
    return pd.DataFrame({"Month": months.strftime("%Y-%m-%d"), "Sales": amounts.round(1)})


TABLES = {
    "segments": people,
    "anomalies": people,
    "dependencies": people,
    "rules": orders,
    "forecasts": sales,
}


def pursued(folder, key, frame=None, where=""):
    """A project with one model of the goal, from the suggested set-up and the default method."""
    project = Project.open(str(folder), create=True)
    project.tables.import_file(
        saved(TABLES[key]() if frame is None else frame, folder.with_suffix(".csv")), "data"
    )
    project.goals.choose(key)
    pursuit = project.goals.current
    pursuit.setups.set_up("data", pursuit.setups.suggest("data"), where)
    pursuit.models.fit(pursuit.goal.method())
    return project
