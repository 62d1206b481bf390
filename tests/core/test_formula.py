from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.formula.functions import FUNCTIONS
from dm_lib.core.formula.parser import condition, over, parse, spelled
from dm_lib.core.table import Column, Relation

ROW = Relation(
    """(SELECT 4::BIGINT AS a, 'inf'::DOUBLE AS big, NULL::DOUBLE AS gap, 2.5::DOUBLE AS "net [spend]",
               ' North-7' AS "emp.region", DATE '2024-03-10' AS seen, true AS member)""",
    (
        *(Column("a", "integer"), Column("big", "number"), Column("gap", "number")),
        *(Column("net [spend]", "number"), Column("emp.region", "text")),
        *(Column("seen", "date"), Column("member", "boolean")),
    ),
)


def value(text):
    with connect() as db:
        return db.value(f"SELECT {over(ROW, parse(text, ROW.columns).as_column()[0])} FROM {ROW.sql}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * A - 6 / 4", 7.5),
        ("-2 ^ 2 + 2 ** 3 ** 2 + 7 % 4", 511),
        (f"{spelled('net [spend]')} * a", 10),
        ("a / 0", None),
        ("ln(0)", None),
        ("sqrt(-1)", None),
        ("exp(1000)", None),
        ("(-8) ^ 0.5 > 1", None),
        ("missing(big) AND missing(gap)", 1),
        ("max(a, gap)", None),
        ("min(a, 9, 3) + coalesce(gap, 1)", 4),
        ("round(2.345, 2) + round(2.5)", 5.35),
        ("if(gap > 0, 'yes', \"it's no\")", "it's no"),
        ("emp.region == 'NORTH-7' and not a in (1, 2, 3)", 1),
        ("member = 'true' or a <> 4", 1),
        ("number(piece(emp.region, '-', 2)) + length(trim(emp.region))", 14),
        ("text(a) & '/' & text(seen)", "4/2024-03-10"),
        ("seen - '2024-02-28' + weekday(seen)", 18),
        ("seen >= date('2024-03-10')", 1),
    ],
)
def test_values(text, expected):
    assert value(text) == (pytest.approx(expected) if isinstance(expected, float) else expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends too soon"),
        ("a +", "ends too soon"),
        ("(a + 1", "closing bracket"),
        ("a a", "“a” at character 3 is out of place"),
        ("a; DROP TABLE t", "“;” at character 2"),
        ("'open", "never closed"),
        ("sen > 1", "Did you mean “seen”"),
        ("sqr(a)", "Did you mean “sqrt”"),
        ("a + emp.region", "was given a number and text, but takes a number and a number"),
        ("if(a > 1, 1, 'x')", "2 values of one kind"),
        ("seen > '10/03/2024'", "Write it as 2025-12-31"),
        ("(" * 500 + "1" + ")" * 500, "nests too deeply"),
        ("sqrt(" * 40 + "a" + ")" * 40, "nests too deeply"),
        ("1/(" * 25 + "a" + ")" * 25, "nests too deeply"),
        ("1+" * 900 + "1", "nests too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(UserError, match=message):
        parse(text, ROW.columns)


def test_a_condition_must_be_one():
    with pytest.raises(UserError, match="gives a number"):
        condition("a + 1", ROW.columns)


ATOMS = st.sampled_from(
    ["a", "gap", "0", "1e300", "-1", "emp.region", "''", "seen", "'2024-01-01'", "(a > 1)"]
)
FORMULAS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/%^&=<", "and"]), inner)
        | st.builds(
            lambda f, args: f"{f}({', '.join(args)})",
            st.sampled_from(list(FUNCTIONS)),
            st.lists(inner, max_size=3),
        )
    ),
    max_leaves=4,
)


@given(FORMULAS | st.text(max_size=12))
def test_any_formula_runs_or_is_refused(text):
    with suppress(UserError):
        result = value(text)
        assert result is None or isinstance(result, str | date) or abs(result) < float("inf")
