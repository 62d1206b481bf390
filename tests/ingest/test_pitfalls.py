"""Inputs that DuckDB's `read_csv` loses or changes without an error."""

import pytest

from dm_lib.core.errors import UserError

pytestmark = pytest.mark.usefixtures("either_route")
MANY = "".join(f"{n},{n}\n" for n in range(80_000))


def test_an_extra_field_in_the_last_row_is_named(load):
    with pytest.raises(UserError, match="line 4 has 3"):
        load("a,b\n1,2\n3,4\n5,6,7\n")


def test_a_ragged_row_is_named_and_can_be_skipped(load):
    text = "a,b,c\n1,2,3\n4,5\n6,7,8\n"
    with pytest.raises(UserError, match="line 1 has 3 fields, but line 3 has 2"):
        load(text)
    result = load(text, skip_malformed=True)
    assert (result.rows, result.aside, result.codes) == (
        [(1, 2, 3), (6, 7, 8)],
        [(3, "malformed")],
        ["malformed-rows"],
    )


def test_a_footer_is_set_aside(load):
    result = load("a,b\n1,2\n3,4\nExported today\n")
    assert (result.rows, result.aside) == ([(1, 2), (3, 4)], [(4, "footnote")])


def test_a_row_that_starts_with_a_hash_is_data(load):
    assert load("tag,n\nx,1\n#y,2\nz,3\n")["tag"] == ["x", "#y", "z"]


@pytest.mark.parametrize(("late", "value"), [("1.7", 1.7), ("007", "007")])
def test_a_late_value_decides_the_type(load, late, value):
    assert load(f"a,b\n{MANY}1,{late}\n").rows[-1] == (1, value)


@pytest.mark.parametrize(
    ("usual", "late", "types", "misfit"),
    [
        ("2024-01-31", "2024-02-30", {}, True),
        ("1.5", "none given", {}, True),
        ("1.5", "2", {"b": "integer"}, False),
        ("word", "  ", {}, False),
    ],
)
def test_a_late_value_is_checked(load, usual, late, types, misfit):
    result = load("a,b\n" + f"1,{usual}\n1,\n" * 40_000 + f"1,{late}\n", types=types)
    assert ((80_000, "b", late) in result.misfits) == misfit
    assert result.report.columns[1].missing == (80_000 if types else 40_001)


@pytest.mark.parametrize("dates", [("01/02/24", "03/04/24"), ("01/02/2024", "12/11/2024")])
def test_dates_that_could_be_either_stay_text(column, dates):
    result = column(*dates)
    assert (result["x"], result.codes) == (list(dates), ["ambiguous-dates"])
    assert "date order" in result.report.findings[0].remedy


@pytest.mark.parametrize("codes", [("12E3", "14E2"), ("0x1F", "0x20"), ("12E3", "1204")])
def test_codes_are_not_numbers(column, codes):
    assert column(*codes)["x"] == list(codes)


def test_a_padded_title_is_not_the_header(load):
    result = load("Sales report,,\nname,n,m\nAnn,1,2\nBo,3,4\n")
    assert (result.names, result.aside) == (["name", "n", "m"], [(1, "title")])


def test_years_can_be_the_header(load):
    result = load("2021,2022\n5,6\n7,8\n")
    assert (result.names, result.rows) == (["2021", "2022"], [(5, 6), (7, 8)])


def test_paths_are_not_patterns_or_partitions(load, tmp_path):
    folder = tmp_path / "k=5"
    folder.mkdir()
    (folder / "g1.csv").write_text("a,b\n9,9\n9,9\n")
    (folder / "g[1].csv").write_text("a,b\n1,2\n3,4\n")
    assert load(folder / "g[1].csv").rows == [(1, 2), (3, 4)]


def test_a_decimal_comma_is_not_a_thousands_separator(column):
    assert column("1,5", "2,25")["x"] == [1.5, 2.25]


def test_namibia_is_kept(column):
    assert column("DE", "NA", "ZA")["x"] == ["DE", "NA", "ZA"]
