"""Reading a file of any supported format into a typed table."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from gzip import BadGzipFile
from pathlib import Path

import duckdb
from msgspec import structs

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Relation
from dm_lib.ingest import statistical
from dm_lib.ingest.cells import Cells, MiscountError
from dm_lib.ingest.columnar import parquet_cells
from dm_lib.ingest.convert import Imported, convert, in_place
from dm_lib.ingest.delimited import TextFile, encoding_name
from dm_lib.ingest.documents import json_cells
from dm_lib.ingest.findings import other_sheets
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.packing import Unpacked, unpack
from dm_lib.ingest.workbook import workbook_cells

__all__ = ["SUFFIXES", "Imported", "open_file", "preview_file", "read_file"]

_JSON = ("json", "jsonl", "ndjson")
SUFFIXES = (
    *("csv", "tsv", "txt", "dat", "gz", "zip", "parquet", "xlsx", "xlsm", "xlsb", "xls", "ods"),
    *_JSON,
    *statistical.FORMATS,
)
PREVIEW_ROWS = 1_000
_DAMAGED = "is damaged or incomplete. Copy or export it again."
_GUESS = ReadOptions()


def read_file(
    path: Path, folder: Path, options: ReadOptions = _GUESS, progress: Progress = silent
) -> Imported:
    """Import the whole file. `folder` is empty scratch space, which the caller removes."""
    return _read(path, folder, options, progress, None)


def open_file(
    path: Path, folder: Path, options: ReadOptions = _GUESS, progress: Progress = silent
) -> Relation:
    """The file's rows, carrying ROW, for one use with no report. Parquet is read where it lies."""
    if path.suffix.lower() == ".parquet":
        with suppress(duckdb.Error):  # `read_file` says what is wrong
            if rows := in_place(parquet_cells(path, options, None)):
                return rows
    return read_file(path, folder, options, progress).table.numbered


def preview_file(path: Path, folder: Path, options: ReadOptions = _GUESS) -> Imported:
    """Import about the first thousand rows. The report is marked partial if there are more."""
    return _read(path, folder, options, silent, PREVIEW_ROWS)


def _read(path: Path, folder: Path, options: ReadOptions, progress: Progress, rows: int | None) -> Imported:
    if options.header_line is not None and options.header_line < 0:
        raise UserError(f"The header line cannot be {options.header_line}. Give 1 or more, or 0 for none.")
    if options.encoding:
        options = structs.replace(options, encoding=encoding_name(options.encoding))
    with _refusing(path):
        file = unpack(path, folder, options.sheet, SUFFIXES, part(progress, 0, 0.1), preview=bool(rows))
        if not file.path.stat().st_size:
            raise UserError(f"“{file.name}” is empty. Check that it was saved or exported whole.")
        reading, converting = part(progress, 0.1, 0.4), part(progress, 0.4, 1)

        def finish(cells: Cells) -> Imported:
            if options.baskets and not any(field.listed for field in cells.fields):
                raise UserError(
                    f"“{path.name}” is a table with named columns. Only text files and workbooks can be "
                    "read as one basket a line, so leave that option out."
                )
            return convert(_in_archive(cells, file), path.name, folder, converting)

        with file.path.open("rb") as content:
            magic = content.read(4)
        if magic == b"PAR1" or file.suffix == "parquet":
            try:
                return finish(parquet_cells(file.path, options, rows))
            except duckdb.Error as error:
                if isinstance(error, duckdb.BinderException | duckdb.OutOfMemoryException):
                    raise
                raise UserError(f"“{path.name}” {_DAMAGED}") from error
        if cells := _typed_cells(file, magic, folder, options, reading, rows):
            return finish(cells)
        text = TextFile(file.path, options, preview=bool(rows))
        if not rows and (cells := text.in_place()):
            with suppress(MiscountError, duckdb.InvalidInputException):
                return finish(cells)
        return finish(text.staged(folder, reading, rows))


def _typed_cells(
    file: Unpacked, magic: bytes, folder: Path, options: ReadOptions, progress: Progress, rows: int | None
) -> Cells | None:
    """The cells of a format that Python libraries read. Content counts first: many an .xls file is a TSV."""
    if magic in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
        sheet = None if len(file.members) > 1 else options.sheet
        return workbook_cells(file.path, folder, structs.replace(options, sheet=sheet), rows)
    if file.suffix in statistical.FORMATS:
        return statistical.statistical_cells(file.path, file.suffix, folder, options, progress, rows)
    if file.suffix in _JSON:
        return json_cells(file.path, folder, options, progress, rows)
    return None


def _in_archive(cells: Cells, file: Unpacked) -> Cells:
    """The files of an archive are offered as its sheets."""
    if len(file.members) < 2:
        return cells
    return replace(
        cells,
        options=structs.replace(cells.options, sheet=file.name),
        sheets=file.members,
        findings=cells.findings + other_sheets(file.name, file.members),
    )


@contextmanager
def _refusing(path: Path) -> Iterator[None]:
    """Turn the failures that a bad file causes into refusals."""
    if path.is_dir():
        raise UserError(f"“{path}” is a folder. Choose a file in it.")
    if not path.is_file():
        raise UserError(f"There is no file “{path}”. Check the path.")
    try:
        yield
    except (zipfile.BadZipFile, BadGzipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise UserError(f"“{path.name}” {_DAMAGED}") from error
    except UnicodeError as error:
        raise UserError(f"“{path.name}” is not UTF-8 text. Set its encoding, or save it as UTF-8.") from error
    except duckdb.IOException as error:
        raise UserError(f"“{path.name}” cannot be imported: {error}. Check the file and the disk.") from error
    except OSError as error:
        raise UserError(
            f"“{path.name}” cannot be imported: {error.strerror}. Check the file and the disk."
        ) from error
