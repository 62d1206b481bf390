import gzip
import io
import json
import math
import random
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dm_lib.core.errors import UserError
from dm_lib.ingest import limits, packing
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import preview_file, read_file
from tests.support import make_table

CSV = b"name,n\nAnn,1\nBo,2\n"
ROWS = [("Ann", 1), ("Bo", 2)]


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def parquet(**columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content)
    return content.getvalue()


SAME_TABLE = {
    "a.CSV.gz": gzip.compress(CSV),
    "a.zip": zipped({"readme.txt": "Hello. " * 50, "__MACOSX/._a.csv": "x" * 99, "in/a.csv": CSV}),
    "really a tsv.xls": CSV.replace(b",", b"\t"),
    "book.zip": zipped({"a.xlsx": workbook(one=[["name", "n"], *ROWS])}),
    "no suffix": parquet(name=["Ann", "Bo"], n=[1, 2]),
    "list.json": '\ufeff[{"name": "Ann", "n": 1}, {"n": 2, "name": "Bo"}]',
    "utf-16.json": '[{"name": "Ann", "n": 1}, {"n": 2, "name": "Bo"}]'.encode("utf-16"),
    "lines.jsonl.gz": gzip.compress(b'{"name": "Ann", "n": 1}\r\n\r\n{"name": "Bo", "n": 2}'),
    "wrapped.json": '{"count": 2, "items": [{"name": "Ann", "n": 1}, {"name": "Bo", "n": 2}]}',
    "columns.json": '{"name": {"0": "Ann", "1": "Bo"}, "n": {"0": 1, "1": 2}}',
    "arrays.json": '{"name": ["Ann", "Bo"], "n": [1, 2]}',
    "split.json": '{"columns": ["name", "n"], "data": [["Ann", 1], ["Bo", 2]]}',
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_every_wrapping_gives_the_same_table(load, name):
    result = load(SAME_TABLE[name], name)
    assert (result.names, result.rows, result.report.source) == (["name", "n"], ROWS, name)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-16", "Zoë 非"),
        ("utf-16-le", "Zoë"),
        ("cp1252", "Müller"),
        ("cp1252", "José García, Málaga"),
        ("cp1252", "price in £"),
        ("cp1252", "Crème brûlée à 5 €"),
        ("cp1251", "Иван Петров живёт в Москве"),
        ("cp932", "東京都の山田さんです"),
        ("utf-8", "a\0b"),
    ],
)
def test_encodings(load, encoding, text):
    assert load(f"name;n\n{text};1\n".encode(encoding)).rows == [(text, 1)]


def test_a_late_accent_decides_the_encoding(load):
    result = load(("name,n\n" + "Ann,1\n" * 100_000 + "Müller,2\n").encode("cp1252"))
    assert (result.rows[-1], result.codes) == (("Müller", 2), ["guessed-encoding"])


def test_the_encoding_can_be_given(load):
    content = "name,n\nAnn,1\nŁódź,2\n".encode("iso-8859-2")
    assert load(content, encoding="latin2")["name"] == ["Ann", "Łódź"]
    with pytest.raises(UserError, match="line 3, the file is not utf-8"):
        load(content, encoding="utf-8")
    for name in ("a.csv", "a.json"):
        with pytest.raises(UserError, match="no encoding “klingon”"):
            load(content, name, encoding="klingon")


def test_an_archive_offers_its_files_as_sheets(load):
    content = zipped({"a.csv": CSV, "b.csv": "x\n5\n"})
    assert (load(content, "a.zip").report.sheets, load(content, "a.zip").codes) == (
        ("a.csv", "b.csv"),
        ["other-sheets"],
    )
    assert load(content, "a.zip", sheet="b.csv").rows == [(5,)]


def test_a_workbook(load):
    rows = [
        ["Sales"],
        [],
        [None, "code", "rate", "day", "at", "paid", "price", 2024],
        [None, "007", 1.234, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), True, "1,5", 5],
        [None, 12, "n/a", date(2024, 3, 1), datetime(2024, 3, 1), False, 2, 6],
        [None, "Total", 1.234],
    ]
    content = workbook(blank=[], cover=[["Read me"], ["first"]], sales=rows, other=[["x"], [1]])
    result = load(content, "a.xlsx")
    assert result.names == ["code", "rate", "day", "at", "paid", "price", "2024"]
    assert result.rows == [
        ("007", 1.234, date(2024, 2, 1), datetime(2024, 2, 1, 9, 30), True, 1.5, 5),
        ("12", None, date(2024, 3, 1), datetime(2024, 3, 1), False, 2, 6),
    ]
    assert result.aside == [(1, "title"), (2, "empty"), (6, "total")]
    assert (result.report.options.sheet, result.report.options.header_line) == ("sales", 3)
    assert load(content, "a.xlsx", sheet="Other").rows == [(1,)]
    with pytest.raises(UserError, match="Did you mean “sales”"):
        load(content, "a.xlsx", sheet="sale")


def test_parquet_types_are_narrowed(load):
    values = {
        "small": (pa.array([1], pa.int8()), 1),
        "huge": (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
        "single": (pa.array([0.1], pa.float32()), 0.1),
        "money": ([Decimal("1.25")], 1.25),
        "nan": ([math.nan], None),
        "inf": ([math.inf], math.inf),
        "digits": (["12"], "12"),
        "spaces": (["  "], None),
        "coded": (pa.array(["a"]).dictionary_encode(), "a"),
        "zoned": (
            [datetime(2024, 1, 31, 12, tzinfo=timezone(timedelta(hours=2)))],
            datetime(2024, 1, 31, 10),
        ),
        "nanos": (
            pa.array([datetime(2024, 1, 31, 1, tzinfo=UTC)], pa.timestamp("ns")),
            datetime(2024, 1, 31, 1),
        ),
        "nested": ([{"a": [1]}], '{"a":[1]}'),
        "nothing": (pa.nulls(1), None),
        "file_row_number": ([True], True),
    }
    result = load(parquet(**{name: given for name, (given, _) in values.items()}), "a.parquet")
    assert result.rows == [tuple(value for _, value in values.values())]
    assert result.names[-1] == "file_row_number_2"


def test_json_is_flattened(load):
    items = [
        {"id": "007", "at": {"city": "Oslo"}, "tags": [1, 2], "x": math.nan},
        {"day": "2024-01-31", "x": 1.234},
    ]
    result = load(json.dumps(items), "a.json", decimal=",")
    assert result.names == ["id", "at.city", "tags", "x", "day"]
    assert result.rows == [("007", "Oslo", "[1,2]", None, None), (None, None, None, 1.234, date(2024, 1, 31))]


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_statistical_files(load, tmp_path, suffix):
    import pandas as pd
    import pyreadstat

    frame = pd.DataFrame(
        {"code": ["12", "13"], "sex": [1, 2], "x": [1.5, None], "day": [date(2024, 1, 31)] * 2}
    )
    path, labels = tmp_path / f"a.{suffix}", {"sex": {1: "man", 2: "woman"}}
    if suffix == "xpt":
        pyreadstat.write_xport(frame, path, column_labels={"sex": "Sex"})
    else:
        getattr(pyreadstat, f"write_{suffix}")(
            frame, path, column_labels={"sex": "Sex"}, variable_value_labels=labels
        )
    result = load(path)
    assert result.rows == [("12", 1, 1.5, date(2024, 1, 31)), ("13", 2, None, date(2024, 1, 31))]
    assert result.report.columns[1].description == (
        "Sex" if suffix == "xpt" else "Sex (1 = man and 2 = woman)"
    )


BAD_FILES = {
    "empty.csv": (b"", "is empty"),
    "blank.csv": (b"\n \n,,\n", "nothing in the file"),
    "mark.csv": (b"\xef\xbb\xbf", "nothing in the file"),
    "noise.csv": (random.Random(1).randbytes(5000), "not"),
    "zeros.csv": (bytes(5000), "not a table"),
    "page.xls": (b"<html><table><tr><td>1", "not a table"),
    "cut.csv.gz": (gzip.compress(CSV * 50)[:-12], "damaged"),
    "cut.zip": (zipped({"a.csv": CSV})[:-30], "damaged"),
    "photos.zip": (zipped({"a.png": "x"}), "no file that can be imported"),
    "letter.docx": (zipped({"[Content_Types].xml": "x"}), "damaged"),
    "cut.xlsx": (workbook(a=ROWS)[:-200], "damaged"),
    "blank.xlsx": (workbook(a=[]), "is empty"),
    "cut.xls": (b"\xd0\xcf\x11\xe0" + bytes(900), "damaged"),
    "cut.parquet": (parquet(a=[1])[:-9], "damaged"),
    "holed.parquet": (b"PAR1" + bytes(40) + parquet(a=list(range(99)))[44:], "damaged"),
    "cut.json": (b'[{"a": 1}, {"a"', "not valid JSON"),
    "cut.jsonl": (b'{"a": 1}\n{"a": 2}\n{"a"', "Line 3 is not valid JSON"),
    "numbers.json": (b"[1, 2]", "Item 1 is not an object"),
    "none.json": (b"[]", "no named values"),
    "uneven.json": (b'{"columns": ["a"], "data": [[1, 2]]}', "do not match"),
    "bad.sas7bdat": (b"nonsense" * 200, "SAS file"),
    "wide.csv": (b"a," * limits.MAX_COLUMNS + b"a\n", "limit is 5,000"),
    "long.csv": (b"a\n" + b"x" * (limits.MAX_ROW_CHARACTERS + 1), "Line 2 is longer"),
    "corner.xlsx": (workbook(a=[["a"], *[[]] * 9_000, {16_000: 1}]), "past the limit"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files_are_refused(load, name):
    content, message = BAD_FILES[name]
    with pytest.raises(UserError, match=message):
        load(content, name)


def test_missing_files_and_folders_are_refused(load, tmp_path):
    with pytest.raises(UserError, match="no file"):
        load(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="is a folder"):
        load(tmp_path)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped({"a.csv": data})])
def test_unpacking_stops_at_the_limit(load, monkeypatch, pack):
    monkeypatch.setattr(packing, "MAX_WHOLE_BYTES", 1000)
    with pytest.raises(UserError, match="larger than the limit"):
        load(pack(b"1\n" * 2_000_000))


def test_two_thousand_columns(load):
    rows = [[f"v{n}" for n in range(2000)], *([str(n + row / 2) for n in range(2000)] for row in range(3))]
    result = load("\n".join(map(",".join, rows)))
    assert (result.names, result.rows[1]) == (rows[0], tuple(n + 0.5 for n in range(2000)))


@pytest.mark.parametrize("rows", [10, 3_000])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "jsonl", "xlsx"])
def test_a_preview_reads_only_the_start(scratch, suffix, rows):
    text = "n\n" + "".join(f"{n}\n" for n in range(rows))
    path = scratch() / f"a.{suffix}"
    makers = {
        "csv": text.encode,
        "csv.gz": lambda: gzip.compress(text.encode()),
        "parquet": lambda: parquet(n=list(range(rows))),
        "jsonl": "".join(f'{{"n": {n}}}\n' for n in range(rows)).encode,
        "xlsx": lambda: workbook(a=[["n"], *([n] for n in range(rows))]),
    }
    path.write_bytes(makers[suffix]())
    report = preview_file(path, scratch(), ReadOptions()).report
    assert (report.partial, report.rows) == (rows > 1000, pytest.approx(min(rows, 1000), abs=1))


def test_progress_rises_and_can_cancel(scratch):
    path, shares = scratch() / "a.csv", []
    path.write_bytes(CSV)
    read_file(path, scratch(), progress=lambda share, _: shares.append(share))
    assert shares == sorted(shares) and 0 <= shares[0] < shares[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        read_file(path, scratch(), progress=lambda *_: 1 / 0)


def test_csv_and_parquet_need_no_pandas(tmp_path, scratch):
    (tmp_path / "a.csv").write_bytes(CSV)
    paths = [tmp_path / "a.csv", scratch(), make_table(tmp_path, {"a": [1]}).path, scratch()]
    code = (
        "import sys, pathlib; from dm_lib.ingest.read import read_file\n"
        "a, b, c, d = map(pathlib.Path, sys.argv[1:]); read_file(a, b); read_file(c, d)\n"
        "sys.exit('pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, *paths]).returncode == 0
