import csv
import json


def test_messy_files_import_as_expected(load, shared_data):
    with (shared_data / "messy" / "expected.tsv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    assert cases
    for case in cases:
        result = load(shared_data / "messy" / case["file"], sheet=case["sheet"] or None)
        names = [name or "column_1" for name in json.loads(case["first_columns"])]
        found = (len(result.rows), len(result.names), result.names[: len(names)], result.misfits)
        assert found == (int(case["rows"]), int(case["nonempty_columns"]), names, []), case["file"]
        if case["file"].endswith(".csv"):
            content = (
                (shared_data / "messy" / case["file"]).read_bytes().decode(result.report.options.encoding)
            )
            assert result.report.lines.total == len(content.encode().splitlines())


def test_csv_spectrum(load, shared_data, either_route):
    paths = sorted((shared_data / "messy" / "csv-spectrum").glob("*.csv"))
    assert paths
    for path in paths:
        result = load(path)
        rows = [dict(zip(result.names, [cell or "" for cell in row], strict=True)) for row in result.original]
        expected = path.with_suffix(".json").read_text(encoding="utf-8")
        # Some copies of the CRLF files have had their line ends changed, and their answers have not.
        if b"\r" not in path.read_bytes():
            expected = expected.replace(r"\r\n", r"\n")
        assert rows == json.loads(expected), path.name


def test_telco_spaces_are_missing_numbers(load, shared_data):
    result = load(shared_data / "Telco-Customer-Churn.csv")
    charges = result.report.columns[result.names.index("TotalCharges")]
    assert (charges.type, charges.missing, charges.misfits) == ("number", 11, 0)
    assert set(result["Churn"]) == {"Yes", "No"}


def test_bank_file_agrees_with_the_standard_parser(load, shared_data):
    path = shared_data / "bank-additional-full.csv"
    result = load(path)
    with path.open(newline="") as file:
        _, *rows = csv.reader(file, delimiter=";")
    casts = [{"integer": int, "number": float, "text": str}[kind] for kind in result.types]
    assert result.rows == [tuple(cast(cell) for cast, cell in zip(casts, row, strict=True)) for row in rows]
    assert (result.types.count("text"), result.codes) == (11, [])
