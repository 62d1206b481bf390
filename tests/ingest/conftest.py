import itertools
from dataclasses import dataclass

import pytest

from dm_lib.core.db import connect
from dm_lib.ingest import delimited
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported, read_file


def fetch(relation):
    with connect() as db:
        return db.rows(f"FROM {relation.sql}")


@dataclass
class Result:
    """An import, in the terms that tests assert."""

    imported: Imported

    def __post_init__(self):
        self.report = report = self.imported.report
        self.names = list(self.imported.table.names)
        self.types = [column.type for column in self.imported.table.columns]
        self.rows = fetch(self.imported.table)
        self.codes = [finding.code for finding in report.findings]
        self.aside = [(item.first_line, item.reason) for item in report.set_aside]
        self.misfits = fetch(self.imported.misfits) if self.imported.misfits else []
        assert report.rows == len(self.rows)
        assert sum(column.misfits for column in report.columns) == len(self.misfits)
        assert [column.missing for column in report.columns] == [
            self[name].count(None) for name in self.names
        ]

    def __getitem__(self, name):
        return [row[self.names.index(name)] for row in self.rows]

    @property
    def original(self):
        return fetch(self.imported.original)


@pytest.fixture
def scratch(tmp_path):
    """Makes a new empty folder at each call."""
    numbers = itertools.count()

    def make():
        folder = tmp_path / f"scratch{next(numbers)}"
        folder.mkdir()
        return folder

    return make


@pytest.fixture
def load(scratch):
    """Imports a path, or text or bytes saved under `name`."""

    def load(source, name="data.csv", **options):
        if isinstance(source, str | bytes):
            content, source = source, scratch() / name
            source.write_bytes(content.encode() if isinstance(content, str) else content)
        return Result(read_file(source, scratch(), ReadOptions(**options)))

    return load


@pytest.fixture
def column(load):
    """Imports the values as the column `x` of a file with a key."""

    def column(*values, separator=",", **options):
        rows = (f'k{n}{separator}"{value}"\n' for n, value in enumerate(values))
        return load(f"key{separator}x\n{''.join(rows)}", **options)

    return column


@pytest.fixture(params=["staged", "in place"])
def either_route(request, monkeypatch):
    """Small files must be read the same by the route that large ones take."""
    monkeypatch.setattr(delimited, "IN_PLACE_BYTES", 0 if request.param == "in place" else 10**12)
