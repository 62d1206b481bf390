import numpy as np
import pytest

from dm_lib.profile.describe import profile
from dm_lib.profile.notes import ColumnNote
from dm_lib.report.describe import column_section, describe_section, quality_section, target_section
from dm_lib.report.section import Answer, Chart, Figures, Findings, Grid
from dm_lib.report.text import as_text
from tests.profile.tables import FLAG, ODD_TABLES, study
from tests.support import make_table


def block(section, kind):
    return [found for found in section.blocks if isinstance(found, kind)][-1]


@pytest.fixture
def described(db, tmp_path):
    return profile(db, make_table(tmp_path, {"grade": [*"bbbaac"], "n": [1, 2, 3, 4, 5, None]}))


def test_the_description_honours_notes_and_roles(described):
    notes = [
        ColumnNote("grade", order=("c", "b", "a"), description="Exam result"),
        ColumnNote("gone", "date"),
    ]
    section = describe_section(described, notes, {"n": "target"})
    answer, figures, grid = section.blocks
    assert answer.text == "The table has 6 rows and 2 columns: 1 ordinal and 1 discrete."
    assert [figure.value for figure in figures.items] == ["6", "2", "8.3%", "0"]
    grade, n = (dict(zip((h.title for h in grid.headings), row, strict=True)) for row in grid.rows)
    assert (grade["Kind"], grade["Shape"], grade["Description"]) == ("ordinal", [1, 3, 2], "Exam result")
    assert (n["Role"], n["Mean"], n["Range"]) == ("target", 3, "1 to 5")


def test_a_column_in_detail(described):
    section = column_section(described.column("grade"), ColumnNote("grade", order=("c", "b", "a")))
    assert block(section, Grid).rows == [("c", 1, 1 / 6), ("b", 3, 3 / 6), ("a", 2, 2 / 6)]
    assert block(section, Chart).chart.to_dict()["mark"]["type"] == "bar"


def test_a_run_of_like_findings_is_summed_up(db, tmp_path):
    found = profile(db, make_table(tmp_path, {name: [1, 2, None] for name in "abcdef"})).findings
    section = quality_section(found)
    assert section.blocks[0] == Answer("The checks found 6 warnings.", "warning")
    assert [figure.value for figure in block(section, Figures).items] == ["0", "6", "0", "0"]
    assert [f.message for f in block(section, Findings).items][3:] == ["Likewise “d”, “e” and “f”."]
    assert quality_section([]).blocks == [Answer("The checks found nothing wrong.", "good")]


def test_a_leak_is_not_praised_as_a_predictor(db, tmp_path):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4 == 0
    table = make_table(tmp_path, {"y": y, "paid": y * 9.5, "age": y + rng.normal(size=400)})
    assert target_section(study(db, table, "y", "true"), "y", "true").blocks[0].text == (
        "“y” is “true” in 25% of 400 training rows. The most telling: “age”. It is given away by “paid”."
    )


@pytest.mark.parametrize("name", ODD_TABLES)
def test_odd_tables_print_without_control_characters(db, tmp_path, name):
    table = make_table(tmp_path, ODD_TABLES[name])
    found = profile(db, table)
    sections = [describe_section(found), quality_section(found.findings), *map(column_section, found.columns)]
    for section in [*sections, target_section(study(db, table, FLAG, "true"), FLAG, "true")]:
        assert isinstance(section.blocks[0], Answer)
        assert as_text(section).replace("\n", "").isprintable()
