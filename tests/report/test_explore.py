import numpy as np
import pytest

from dm_lib.core.errors import UserError
from dm_lib.profile import views
from dm_lib.profile.groups import Filter
from dm_lib.report.explore import predictor_section, view_section
from dm_lib.report.html import chart_svg
from dm_lib.report.section import Answer, Chart, Grid
from tests.profile.tables import DAY, FLAG, INTEGER, NUMBER, ODD_TABLES, TEXT, TIME, study
from tests.support import make_table

EXAMPLES = [
    views.Histogram(INTEGER),
    views.Histogram(NUMBER, extremes=True),
    views.Histogram(DAY),
    views.Bar(TEXT, NUMBER),
    views.Bar(NUMBER, FLAG, level="true", most=2),
    views.Pie(TEXT),
    views.BoxPlot(INTEGER, TEXT),
    views.BoxPlot(NUMBER),
    views.Scatter(NUMBER, INTEGER),
    views.TimeTrend(TIME, NUMBER, "count"),
    views.MissingPattern(),
    views.Associations(),
    views.Pivot(TEXT, DAY, NUMBER, "sum"),
    views.Pivot(FLAG, TIME, DAY, "count", filters=(Filter(TEXT, "contains", "'"),)),
]


def explore_section(db, relation, view):
    return view_section(view, view.run(db, relation))


def test_every_view_has_an_example():
    assert {type(view) for view in EXAMPLES} == set(views.VIEWS)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("view", EXAMPLES, ids=lambda view: view.title)
@pytest.mark.parametrize("name", ODD_TABLES)
def test_every_view_answers_and_draws_on_odd_tables(db, tmp_path, name, view):
    table = make_table(tmp_path, ODD_TABLES[name])
    if isinstance(view, views.Histogram) and name in ("no rows", "all null"):
        with pytest.raises(UserError, match="has no values"):
            explore_section(db, table, view)
        return
    blocks = explore_section(db, table, view).blocks
    assert isinstance(blocks[0], Answer)
    assert name != "awkward" or isinstance(blocks[-1], Grid)
    for block in blocks:
        if isinstance(block, Grid):
            assert {len(row) for row in block.rows} == {len(block.headings)}
        if isinstance(block, Chart) and name == "awkward":
            assert "role-mark" in chart_svg(block)


def test_a_pivot_grid_has_totals(db, tmp_path):
    table = make_table(tmp_path, {"a": ["x", "x", "y"], "b": ["p", "q", "p"], "n": [1, 2, 4]})
    answer, grid = explore_section(db, table, views.Pivot("a", "b", "n", "sum")).blocks
    assert answer.text == "Sum of n: highest for “y” (4) and lowest for “x” (3)."
    assert [heading.title for heading in grid.headings] == ["a", "p", "q", "All"]
    assert grid.rows == [("x", 1, 2, 3), ("y", 4, None, 4), ("All", 5, 2, 7)]


def test_a_predictors_rate_by_bin(db, tmp_path):
    table = make_table(tmp_path, {"a.b": np.repeat([1, 2], 40), "y": [*"nnny" * 10, *"ny" * 20]})
    found = study(db, table, "y", "y")
    _, chart, grid = predictor_section(found, "a.b", "y", "y").blocks
    assert grid.rows == [("1", 40, 0.25), ("2", 40, 0.5)]
    assert ">a.b<" in chart_svg(chart)
    with pytest.raises(UserError, match="no predictor “c”"):
        predictor_section(found, "c", "y", "y")
