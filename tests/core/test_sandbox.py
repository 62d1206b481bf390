import pytest

from dm_lib.core.errors import UserError
from dm_lib.core.sandbox import sandbox, save_result, saved_result, text_rows
from tests.support import make_table


@pytest.fixture
def tables(tmp_path):
    (folder := tmp_path / "odd [1] place").mkdir()
    return {"people": make_table(folder, {"n": [1, 2, 3], "name": ["a", None, "c"]})}


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT sum(n) AS total FROM PEOPLE;", [["total"], ("6",)]),
        (
            "WITH big AS (FROM people WHERE n > 1) SELECT name FROM big ORDER BY n",
            [["name"], (None,), ("c",)],
        ),
        ("SELECT 1 AS a, 2 AS a -- twice", [["a", "a"], ("1", "2")]),
        ("SELECT n FROM people WHERE n > 9", [["n"]]),
        ("SELECT column_name FROM (DESCRIBE people)", [["column_name"], ("n",), ("name",)]),
    ],
)
def test_reading_works(tables, query, rows):
    assert list(text_rows(query, tables)) == rows


@pytest.mark.parametrize(
    "query",
    [
        "DROP VIEW people",
        "SELECT 1; SELECT 2",
        "WITH d AS (DELETE FROM people RETURNING *) SELECT * FROM d",
        "WITH c AS (COPY (SELECT 1) TO '{own}') SELECT 1",
        "COPY people TO '{other}'",
        "FROM read_csv('{other}')",
        "FROM '{other}'",
        'WITH "{other}" AS (FROM \'{other}\') FROM "{other}"',
        "FROM query('SELECT 1')",
        "SET enable_external_access = true",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        "SELEC 1",
        "SELECT nothing FROM people",
        "",
    ],
    ids=lambda query: query[:40],
)
def test_anything_else_is_refused_and_changes_nothing(tables, tmp_path, query):
    own, other = tables["people"].path, tmp_path / "other.csv"
    other.write_text("a\nprivate\n")
    before = own.read_bytes()
    with pytest.raises(UserError) as refusal:
        list(text_rows(query.format(own=own, other=other), tables))
    assert "private" not in str(refusal.value)
    assert (own.read_bytes(), other.read_text()) == (before, "a\nprivate\n")


def test_an_endless_query_is_stopped(tables):
    query = "SELECT sum(hash(range)) FROM range(1000000000000)"
    with pytest.raises(UserError, match="ran past"), sandbox(query, tables, seconds=0.2) as db:
        db.rows(query)


def test_a_result_is_saved_in_the_types_that_tables_have(tables, tmp_path, db):
    save_result("SELECT sum(n), 1.5 AS a, [1] AS a FROM people", tables, tmp_path / "out.parquet")
    result = saved_result(tmp_path / "out.parquet")
    assert [column.type for column in result.columns] == ["number", "number", "text"]
    assert db.rows(result.query) == [(6, 1.5, "[1]")]
