import csv
import io

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dm_lib.core.errors import UserError
from dm_lib.ingest.report import CollectionReport

pytestmark = pytest.mark.usefixtures("either_route")
HEADER, BODY = "name,city,amount\n", 'Ann,Oslo,1.5\n"Bo, Jr",Rome,20\nCy,Bern,3\n'
CLEAN = HEADER + BODY
ROWS = [("Ann", "Oslo", 1.5), ("Bo, Jr", "Rome", 20), ("Cy", "Bern", 3)]


@pytest.mark.parametrize(
    ("text", "aside"),
    [
        (CLEAN.replace("\n", "\r\n"), []),
        (CLEAN.replace("\n", "\r"), []),
        (CLEAN.replace("\n", "\r\n", 2), []),
        (CLEAN.rstrip(), []),
        ("\ufeff" + CLEAN, []),
        (CLEAN.replace("\n", ",\n"), []),
        (HEADER + BODY.replace("\n", ",\n"), []),
        (CLEAN.replace(",", ", ").replace(",  ", ", "), []),
        *((CLEAN.replace(",", mark).replace(f"{mark} ", ", "), []) for mark in ";\t|"),
        ("sep=,\n" + CLEAN, [(1, "separator line")]),
        ("Sales\n\n" + CLEAN, [(1, "title"), (2, "empty")]),
        ("Sales, by city, in May, 2024\n" + CLEAN, [(1, "title")]),
        ("Exported,2024-01-31,\nBy,Ann,\n,,\n" + CLEAN, [(1, "title"), (2, "title"), (3, "empty")]),
        ("Who,,What\n" + CLEAN, [(1, "title")]),
        (HEADER + ",,EUR\n" + BODY, [(2, "units")]),
        (CLEAN.replace("Cy", "\n  \n,,\nCy"), [(4, "empty")]),
        (CLEAN.replace("Cy", HEADER + "Cy"), [(4, "repeated header")]),
        (CLEAN + "Total,,24.5\n", [(5, "total")]),
        (CLEAN + "Total sales,,24.5\n\nSource: us,,\n", [(5, "total"), (6, "empty"), (7, "footnote")]),
        (CLEAN + "* provisional,,\n", [(5, "footnote")]),
        (CLEAN + "\nNote: rounded, so sums, and shares, differ\n", [(5, "empty"), (6, "footnote")]),
    ],
)
def test_saved_forms_give_the_same_table(load, text, aside):
    result = load(text)
    assert (result.names, result.rows, result.aside) == (["name", "city", "amount"], ROWS, aside)
    assert result.report.lines.total == len(text.splitlines())
    assert load(text, **msgspec.structs.asdict(result.report.options)).rows == ROWS


@pytest.mark.parametrize(
    ("lines", "row"),
    [
        ("Di,,\n", ("Di", None, None)),
        ("Mary Ann Lee,,\n", ("Mary Ann Lee", None, None)),
        ("Di,,\n\nSource: us\n", ("Di", None, None)),
        ("Di,,\nSource: us\n", ("Di", None, None)),
        ("Total,Paris,4\n", ("Total", "Paris", 4)),
        ("\nDi,Nice,4\n", ("Di", "Nice", 4)),
    ],
)
def test_a_last_row_of_data_is_kept(load, lines, row):
    assert load(CLEAN + lines).rows == [*ROWS, row]


def test_closing_rows_can_be_kept(load):
    assert load(CLEAN + "Total,,24.5\n", keep_trailing=True).rows[-1] == ("Total", None, 24.5)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,a,2.5\n2,b,3.5\n", ["column_1", "column_2", "column_3"], 2),
        ("0,1\n7,2.5\n8,3.5\n", ["0", "1"], 2),
        (",value\n0,2.5\n1,3.5\n", ["column_1", "value"], 2),
        ("name,,city\nAnn,x,Oslo\nBo,y,Rome\n", ["name", "column_2", "city"], 2),
        ("item,2024-01-31,2024-02-29\na,1,2\nb,3,4\n", ["item", "2024-01-31", "2024-02-29"], 2),
        ("By,Ann\nOn,Monday\n\nname,n\nx,1\ny,2\nz,3\n", ["name", "n"], 3),
        ("a,b,c\nx,,\ny,closed,closed\nz,1,2\nw,3,4\n", ["a", "b", "c"], 4),
        ("a, A ,file_row_number,c0\n1,2,3,4\n", ["a", "A_2", "file_row_number_2", "c0"], 1),
        ('"x""y",it\'s\n1,2\n', ['x"y', "it's"], 1),
        ("amount\n1,5\n2,25\n", ["amount"], 2),
        ("name\nAnn\nBo, Jr\nCy\nDi\n", ["name"], 4),
        ("a,b\n", ["a", "b"], 0),
        ("a,b\nx,1\ny,2\n\nz,unknown\nw,3\n", ["a", "b"], 4),
        ("a,b\nx,1\n*y,2\n", ["a", "b"], 2),
        ("a,b,\n", ["a", "b"], 0),
    ],
)
def test_headers(load, text, names, rows):
    result = load(text)
    assert (result.names, len(result.rows)) == (names, rows)


def test_the_header_line_can_be_given(load):
    assert load("x,y,z\n" + CLEAN, header_line=2).rows == ROWS
    assert load(CLEAN, header_line=0).rows[0] == ("name", "city", "amount")
    with pytest.raises(UserError, match="no names on line 9"):
        load(CLEAN, header_line=9)


def test_separator_and_quote_can_be_given(load):
    assert load('a^b\n"x^1\n', separator="^", quote="").rows == [('"x', 1)]
    assert load("a  b\n1   2\n", separator=" ").rows == [(1, 2)]


def test_line_breaks_in_cells_are_kept(load):
    assert load('a,b\r\n"x\r\ny",1\r\n"x\ry\n",2\r\n')["a"] == ["x\r\ny", "x\ry\n"]


def test_an_unquoted_tsv_keeps_its_quotation_marks(load):
    assert load('a\tb\n"Hi" he said\t1\nno\t2\n')["a"] == ['"Hi" he said', "no"]


def test_an_empty_column_is_kept_only_if_it_has_a_name(load):
    result = load("a,b,,c\n1,,,2\n3,,,4\n")
    assert (result.rows, result.report.empty_columns) == ([(1, None, 2), (3, None, 4)], (3,))


@pytest.mark.parametrize(
    ("odd", "reason"), [("\n", "empty"), (" , \n", "empty"), (",\n", "empty"), ("a,b\n", "repeated header")]
)
def test_an_odd_line_deep_in_a_file_is_accounted_for(load, odd, reason):
    result = load("a,b\n" + "1,2\n" * 500 + odd + "3,4\n" * 500)
    assert (result.rows, result.aside) == ([(1, 2)] * 500 + [(3, 4)] * 500, [(502, reason)])


def test_line_numbers_count_the_lines_inside_cells(load):
    with pytest.raises(UserError, match="line 504 has 3"):
        load('a,b\n"x\ny",1\n' + "z,2\n" * 500 + "z,2,3\n" + "z,2\n" * 500)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + 'Di,"Nice', "line 5 has a quotation mark"),
        (CLEAN + "Di,Ni", "line 5 has 2"),
        ("a,b,c\n1,2\n3,4\n5,6\n", "line 1 has 3 fields"),
        ("name,city\nAl,Rome,x\nBo,Oslo,y\n", "line 1 has 2 fields"),
    ],
)
def test_malformed_files_are_refused(load, text, message):
    with pytest.raises(UserError, match=message):
        load(text)


def test_the_original_keeps_every_spelling(load):
    result = load('Title\nn,when\n"1,200.50",31/01/2024\n NA ,\nTotal,5\n')
    assert result.original == [("1,200.50", "31/01/2024"), (" NA ", None)]
    assert result.imported.original.names == ("n", "when")


def test_the_report_can_be_stored(load):
    report = load("Title\n" + CLEAN, types={"amount": "text"}).report
    assert msgspec.json.decode(msgspec.json.encode(report), type=CollectionReport) == report


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(
    st.lists(
        st.lists(st.text(" ,;\t\"'\n\r\\#é1x", max_size=6), min_size=2, max_size=2), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_the_standard_writer_writes_comes_back(load, cells, separator):
    rows = [(str(n), *row) for n, row in enumerate(cells, 5)]
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([("n", "a", "b"), *rows])
    assert load(file.getvalue()).original == [tuple(cell or None for cell in row) for row in rows]
