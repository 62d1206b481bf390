"""How each engine says what `core.expr` means. What a table lacks, that engine cannot do exactly.

Every number is a double, and a timestamp is its seconds since 1970, so no time zone or integer division
can come in. Beside the functions of `core.expr`, the tables have these:

    read number, read text, read moment    a cell of the user's table
    max, min                               of any number of arguments, none of them missing
    ordered                                text that compares by code point
    ascii lower, ascii upper, translate    the parts of a change of case
    whole text, whole remainder            for a number, or a divisor, that is known to be whole
    piece at, substring at                 for any place; the plain ones take whole constants from 1
    date text                              `text` of a timestamp
    before, after                          the text either side of a separator, where `piece` is lacking

Each template is closed: it can stand as an operand with no brackets round it.
"""

SPACES = " \u00a0\u1680" + "".join(map(chr, range(0x2000, 0x200B))) + "\u202f\u205f\u3000"
"""What DuckDB trims."""

_ESCAPED_SPACES = " " + "".join(f"\\u{ord(space):04x}" for space in SPACES[1:])
_SPACE_CODES = ", ".join(str(ord(space)) for space in SPACES)
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_LARGEST_EXPONENT = "709.782712893384"
_DAY = "floor({0} / 86400)"


def _standard(double: str, text: str) -> dict[str, str]:
    return {
        "add": "({0} + {1})",
        "subtract": "({0} - {1})",
        "multiply": "({0} * {1})",
        "divide": "({0} / nullif({1}, 0))",
        "power": "power({0}, {1})",
        "abs": "abs({0})",
        "sign": f"CAST(sign({{0}}) AS {double})",
        "floor": "floor({0})",
        # Engines differ over halves, which here go away from zero.
        "round": "(sign({0}) * (floor(abs({0})) + CASE WHEN abs({0}) - floor(abs({0})) < 0.5 THEN 0 ELSE 1 END))",
        "sqrt": "CASE WHEN {0} >= 0 THEN sqrt({0}) END",
        "ln": "CASE WHEN {0} > 0 THEN ln({0}) END",
        "exp": "exp({0})",
        "least": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
        "greatest": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
        "finite": f"CASE WHEN abs({{0}}) < CAST('inf' AS {double}) THEN {{0}} END",
        "equals": "({0} = {1})",
        "less": "({0} < {1})",
        "at_most": "({0} <= {1})",
        "and": "({0} AND {1})",
        "or": "({0} OR {1})",
        "not": "(NOT {0})",
        "is_null": "({0} IS NULL)",
        "coalesce": "coalesce({0}, {1})",
        "length": f"CAST(length({{0}}) AS {double})",
        "concat": "({0} || {1})",
        "contains": "contains({0}, {1})",
        "starts_with": "starts_with({0}, {1})",
        "replace": "replace({0}, {1}, {2})",
        "piece": "nullif(split_part({0}, {1}, {2}), '')",
        "substring": "substr({0}, {1}, {2})",
        "days": "({0} / 86400)",
        "weekday": f"CAST({_DAY} + 4 - 7 * floor(({_DAY} + 3) / 7) AS {double})",
        "hour": f"CAST(floor({{0}} / 3600) - 24 * {_DAY} AS {double})",
        "read number": f"CAST({{0}} AS {double})",
        "read text": f"CAST({{0}} AS {text})",
        "max": "greatest({0})",
        "min": "least({0})",
        "ordered": "{0}",
        "ascii lower": "lower({0})",
        "ascii upper": f"translate({{0}}, '{_LETTERS}', '{_LETTERS.upper()}')",  # upper() makes SS of ß
        "translate": "translate({0}, {1}, {2})",
        "whole text": f"CAST(CAST({{0}} AS DECIMAL(38, 0)) AS {text})",
    }


def _calendar(date: str, double: str, part: str = "extract({part} FROM {date})") -> dict[str, str]:
    names = ("year", "quarter", "month", "day")
    return {name: f"CAST({part.format(part=name, date=date)} AS {double})" for name in names}


def _without(table: dict[str, str], *names: str) -> dict[str, str]:
    return {name: template for name, template in table.items() if name not in names}


_DATE = f"DATE '1970-01-01' + CAST({_DAY} AS INTEGER)"

DUCKDB = {
    **_standard("DOUBLE", "VARCHAR"),
    **_calendar(_DATE, "DOUBLE"),
    "remainder": "({0} % nullif({1}, 0))",
    "round": "round({0})",
    "finite": "CASE WHEN isfinite({0}) THEN {0} END",
    "trim": "trim({0})",
    "lower": "lower({0})",
    "upper": "upper({0})",
    "piece at": "nullif(split_part({0}, {1}, TRY_CAST({2} AS INTEGER)), '')",
    "substring at": "substring({0}, TRY_CAST({1} AS INTEGER), TRY_CAST({2} AS INTEGER))",
    "number": "TRY_CAST({0} AS DOUBLE)",
    "timestamp": "epoch(TRY_CAST({0} AS TIMESTAMP))",
    "text": r"regexp_replace(CAST({0} AS VARCHAR), '\.0$', '')",
    "date text": "regexp_replace(CAST(make_timestamp(CAST({0} * 1e6 AS BIGINT)) AS VARCHAR), ' 00:00:00$', '')",
    "read number": "TRY_CAST({0} AS DOUBLE)",
    "read moment": "epoch(CAST({0} AS TIMESTAMP))",
}

_DIGITS = "[0-9]+(_[0-9]+)*"
_NUMERAL = rf"^\s*[-+]?({_DIGITS}([.]({_DIGITS})?)?|[.]{_DIGITS})([eE][-+]?[0-9]{{{{1,4}}}})?\s*$"
_PG_NUMERIC = "CAST(replace({0}, '_', '') AS numeric)"

# PostgreSQL raises an error where others give an infinity, a NaN or zero.
POSTGRES = {
    **_standard("float8", "text"),
    **_calendar(_DATE, "float8"),
    "exp": f"CASE WHEN {{0}} > {_LARGEST_EXPONENT} THEN 'inf' WHEN {{0}} < -745 THEN 0 ELSE exp({{0}}) END",
    "power": (
        "CASE WHEN {0} = 0 AND {1} < 0 THEN 'inf' WHEN {0} = 0 THEN power({0}, {1}) "
        "WHEN {0} < 0 AND {1} <> floor({1}) THEN 'NaN' "
        f"WHEN {{1}} * ln(abs({{0}})) > {_LARGEST_EXPONENT} THEN 'inf' "
        "WHEN {1} * ln(abs({0})) < -745 THEN 0 ELSE power({0}, {1}) END"
    ),
    "whole remainder": "(CAST(trunc({0}) AS bigint) % nullif(CAST({1} AS bigint), 0) + ({0} - trunc({0})))",
    "trim": f"btrim({{0}}, E'{_ESCAPED_SPACES}')",
    "contains": "(strpos({0}, {1}) > 0)",
    "number": (
        f"CASE WHEN {{0}} COLLATE \"C\" ~ '{_NUMERAL}' THEN CASE WHEN abs({_PG_NUMERIC}) < 5e-324 THEN 0 "
        f"WHEN abs({_PG_NUMERIC}) <= 1.7976931348623157e308 THEN CAST({_PG_NUMERIC} AS float8) END END"
    ),
    "text": (
        "CASE WHEN abs({0}) >= 1e15 AND abs({0}) < 1e16 THEN {0}::text::numeric::text ELSE {0}::text END"
    ),
    "read moment": "CAST(extract(epoch FROM CAST({0} AS timestamp)) AS float8)",
    "ordered": '({0} COLLATE "C")',
    "ascii lower": 'lower({0} COLLATE "C")',
    "ascii upper": 'upper({0} COLLATE "C")',
}

# A cast alone makes 0 of a word. Comparing it with the original tells whether all of that was a number.
_SQLITE_NUMBER = "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS REAL) END"
_SQLITE_BARE = "replace({0}, '_', '')"
_SQLITE_MONTH = "strftime('%m', floor({0}), 'unixepoch')"

SQLITE = {
    **_without(_standard("REAL", "TEXT"), "piece", "translate"),
    **{
        name: f"CAST(strftime('{code}', floor({{0}}), 'unixepoch') AS REAL)"
        for name, code in (("year", "%Y"), ("month", "%m"), ("day", "%d"))
    },
    "quarter": f"CAST(({_SQLITE_MONTH} + 2) / 3 AS REAL)",
    "remainder": "mod({0}, nullif({1}, 0))",
    "finite": "CASE WHEN abs({0}) < 9e999 THEN {0} END",
    "trim": f"trim({{0}}, char({_SPACE_CODES}))",
    "contains": "(instr({0}, {1}) > 0)",
    "starts_with": "(instr({0}, {1}) = 1)",
    "before": "nullif(CASE instr({0}, {1}) WHEN 0 THEN {0} ELSE substr({0}, 1, instr({0}, {1}) - 1) END, '')",
    "after": "CASE WHEN instr({0}, {1}) > 0 THEN substr({0}, instr({0}, {1}) + length({1})) END",
    "number": (
        "CASE WHEN ' ' || {0} NOT GLOB '*[^0-9]_*' AND {0} || ' ' NOT GLOB '*_[^0-9]*' "
        f"THEN {_SQLITE_NUMBER.format(_SQLITE_BARE)} END"
    ),
    "read number": _SQLITE_NUMBER,
    "read text": "(CAST({0} AS TEXT) COLLATE BINARY)",
    # SQLite's own functions would round the fraction to milliseconds.
    "read moment": (
        "CASE WHEN substr({0}, 20, 1) = '.' "
        "THEN (strftime('%s', substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')) * 1e6 "
        "+ round(CAST(substr({0}, 20) AS REAL) * 1e6)) / 1e6 ELSE CAST(strftime('%s', {0}) AS REAL) END"
    ),
    "max": "max({0})",
    "min": "min({0})",
    "ascii upper": "upper({0})",
    "whole text": "CAST(CAST({0} AS INTEGER) AS TEXT)",
}

SPARK = {
    **_standard("DOUBLE", "STRING"),
    **_calendar(f"date_from_unix_date(CAST({_DAY} AS INT))", "DOUBLE"),
    "remainder": "({0} % nullif({1}, 0))",
    "floor": "CASE WHEN abs({0}) < 1e18 THEN CAST(floor({0}) AS DOUBLE) ELSE {0} END",  # it gives a BIGINT
    "round": "round({0})",
    "trim": f"btrim({{0}}, '{_ESCAPED_SPACES}')",
    "starts_with": "startswith({0}, {1})",
    "number": f"CASE WHEN {{0}} RLIKE r'{_NUMERAL}' THEN try_cast(replace({{0}}, '_', '') AS DOUBLE) END",
    "read number": "try_cast({0} AS DOUBLE)",
    "read moment": "(timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', CAST({0} AS TIMESTAMP_NTZ)) / 1e6)",
}

SNOWFLAKE = {
    **_standard("DOUBLE", "VARCHAR"),
    **_calendar(f"dateadd(day, CAST({_DAY} AS INTEGER), DATE '1970-01-01')", "DOUBLE"),
    "remainder": "mod({0}, nullif({1}, 0))",
    "trim": f"trim({{0}}, '{_ESCAPED_SPACES}')",
    "starts_with": "startswith({0}, {1})",
    "read moment": "(CAST(date_part(epoch_microsecond, CAST({0} AS TIMESTAMP_NTZ)) AS DOUBLE) / 1000000)",
}

BIGQUERY = {
    **_standard("FLOAT64", "STRING"),
    **_calendar(f"date_from_unix_date(CAST({_DAY} AS INT64))", "FLOAT64"),
    "exp": f"CASE WHEN {{0}} > {_LARGEST_EXPONENT} THEN CAST('inf' AS FLOAT64) ELSE exp({{0}}) END",
    "power": "SAFE.power({0}, {1})",
    "whole remainder": "(mod(CAST(trunc({0}) AS INT64), nullif(CAST({1} AS INT64), 0)) + ({0} - trunc({0})))",
    "trim": f"trim({{0}}, '{_ESCAPED_SPACES}')",
    "contains": "(strpos({0}, {1}) > 0)",
    "piece": "nullif(split({0}, {1})[SAFE_ORDINAL({2})], '')",
    "read number": "SAFE_CAST({0} AS FLOAT64)",
    "read moment": "(unix_micros(CAST({0} AS TIMESTAMP)) / 1e6)",
    "whole text": "CAST(CAST({0} AS INT64) AS STRING)",
}

_TSQL_SPACES = " + ".join(f"NCHAR({ord(space)})" for space in SPACES)

# Its text functions overlook spaces at the end, and count a rare character as two.
SQL_SERVER = {
    **_without(
        _standard("FLOAT", "NVARCHAR(MAX)"),
        *("power", "length", "contains", "starts_with", "piece", "substring"),
    ),
    **_calendar(
        f"dateadd(day, CAST({_DAY} AS INT), CAST('1970-01-01' AS DATE))", "FLOAT", "datepart({part}, {date})"
    ),
    "ln": "CASE WHEN {0} > 0 THEN log({0}) END",
    "finite": "{0}",
    "trim": f"trim({_TSQL_SPACES} FROM {{0}})",
    "concat": "({0} + {1})",
    "read number": "TRY_CAST({0} AS FLOAT)",
    "read text": "(CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2)",
    "read moment": "(datediff_big(microsecond, CAST('1970-01-01' AS DATETIME2), CAST({0} AS DATETIME2)) / 1e6)",
}
