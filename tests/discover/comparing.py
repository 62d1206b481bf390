"""Driving the goals that compare rows, without a project."""

import msgspec

from dm_lib.core.progress import silent
from dm_lib.project.goals.goal import Mined
from dm_lib.report.section import Chart, Charts
from tests.support import make_table


def named(points):
    return {f"x{n}": values for n, values in enumerate(points.T)}


def mined(goal, db, folder, columns, **method):
    """A fit of every column, which has been through JSON as a stored one has."""
    rows, method = make_table(folder, columns), goal.method(**method)
    setup = goal.setup(columns=rows.names)
    fit = goal.fit(db, rows, setup, method, folder, silent)
    model, assessment = (
        msgspec.json.decode(msgspec.json.encode(each), type=type(each))
        for each in (fit.model, fit.assessment)
    )
    return Mined(setup, method, model, assessment, tuple(goal.names(model)), lambda n: fit.tables[n].table)


def scored(goal, db, folder, found, columns):
    output = goal.score(db, found, make_table(folder, columns), folder, silent)
    return db.frame(output.rows.query)


def checked(goal, db, folder, found, columns):
    return goal.check(db, found, make_table(folder, columns), folder, silent)


def check_charts(blocks):
    """Against Vega-Lite's schema."""
    for block in blocks:
        for chart in block.items if isinstance(block, Charts) else [block] * isinstance(block, Chart):
            chart.chart.to_dict()


def awkward(rng, rows):
    """A column of each shape that breaks scaling, among them a name that needs quoting."""
    amounts = rng.normal(size=rows)
    return {
        'it\'s "a".b': amounts,
        "twice": 2 * amounts,
        "constant": [7] * rows,
        "huge": [1e300, -1e300, float("inf"), *amounts[3:]],
        "gappy": [None if n % 3 else float(n) for n in range(rows)],
        "ticked": [True if n % 4 == 0 else None for n in range(rows)],
        "mostly zero": [n * (n % 5 == 0) for n in range(rows)],
        "unique": [f"u{n}" for n in range(rows)],
        "level": [["North", " north", "South", None][n % 4] for n in range(rows)],
    }
