import pytest
import xlsxwriter

from dm_lib.core.errors import UserError
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import preview_file

CLEAN = "whole milk,crème fraîche,007\nwhole milk\n007,rolls\n"
ROWS = [(1, "whole milk"), (1, "crème fraîche"), (1, "007"), (2, "whole milk"), (3, "007"), (3, "rolls")]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", " , ").replace("\n", "\r\n\r\n").encode("cp1252"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Sales in May\nAuthor,Ann\n\n" + CLEAN,
        '"whole milk","crème fraîche","007"\n"whole milk"\n"007","rolls"',
        '"whole milk" "crème fraîche"  007 \n"whole milk" \n007 rolls \n',
        "whole milk,crème fraîche,007\nwhole milk,,\n,,\n007,rolls,\n",
        "Item(s),Item 1,Item 2,Item 3,Item 4,Item 5\n3,whole milk,crème fraîche,007\n1,whole milk\n2,007,rolls",
    ],
)
def test_baskets_as_people_save_them(load, content):
    found = load(content, baskets=True)
    assert (found.names, found.rows, found.report.lines.data) == (["basket", "item"], ROWS, 3)


def test_baskets_in_a_workbook(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "b.xlsx") as book:
        sheet = book.add_worksheet()
        for n, line in enumerate(CLEAN.splitlines()):
            sheet.write_row(n, 0, line.split(","))
    assert load(tmp_path / "b.xlsx", baskets=True).rows == ROWS


def test_the_first_comma_may_come_late(load):
    assert set(load("whole milk\n" * 500 + "tea,whole milk\n", baskets=True)["item"]) == {"whole milk", "tea"}


def test_a_new_batch_is_read_like_the_first(load):
    expected = load(CLEAN, baskets=True).report.columns
    assert load("whole milk\nrolls\n", expected=expected).rows == [(1, "whole milk"), (2, "rolls")]
    assert load("Basket;Item\n9;rolls\n", expected=expected).rows == [(9, "rolls")]


def test_an_ordinary_import_points_to_the_option(load, shared_data, scratch):
    with pytest.raises(UserError, match="One basket a line"):
        load(shared_data / "groceries.csv")
    report = preview_file(shared_data / "retail.dat", scratch()).report
    assert "baskets" in [finding.code for finding in report.findings]
    assert preview_file(shared_data / "retail.dat", scratch(), ReadOptions(baskets=True)).report.partial
