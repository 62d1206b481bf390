"""SAS, SPSS and Stata files. Values keep their codes, and labels become the columns' descriptions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress
from dm_lib.core.words import series
from dm_lib.ingest.cells import Cells, Field
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.values import spell, value_cells

# Each suffix has the name of its format and of pyreadstat's reader.
FORMATS = {
    "sas7bdat": ("SAS", "read_sas7bdat"),
    "xpt": ("SAS", "read_xport"),
    "sav": ("SPSS", "read_sav"),
    "zsav": ("SPSS", "read_sav"),
    "dta": ("Stata", "read_dta"),
}
# The reader starts from the top for every batch, so batches are large.
_BATCH_CELLS = 10_000_000


def statistical_cells(
    path: Path, suffix: str, folder: Path, options: ReadOptions, progress: Progress, most_rows: int | None
) -> Cells:
    format, reader = FORMATS[suffix]
    try:
        import pyreadstat
    except ImportError as error:
        raise UserError(f"Reading {format} files needs one more package: pip install pyreadstat") from error

    def read(**settings: Any) -> Any:
        try:
            return getattr(pyreadstat, reader)(
                path, output_format="dict", encoding=options.encoding, **settings
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
            raise UserError(
                f"The file cannot be read as a {format} file ({error}). Export it again, or set its encoding."
            ) from error

    _, about = read(metadataonly=True)
    fields = [Field(name, description=_description(about, name)) for name in about.column_names]
    size = most_rows + 1 if most_rows else _BATCH_CELLS // max(1, len(fields))

    def batches() -> Iterator[Sequence[Sequence[object]]]:
        done = 0
        while True:
            progress(min(1, done / (about.number_rows or done + size)), "Reading the file")
            rows = list(zip(*read(row_offset=done, row_limit=size)[0].values(), strict=True))
            yield rows
            done += len(rows)
            if most_rows or len(rows) < size:
                return

    cells = value_cells(fields, batches(), folder, format, options, firm_text=True)
    return replace(cells, partial=most_rows is not None and cells.rows > most_rows)


def _description(about: Any, name: str) -> str:
    label = about.column_names_to_labels.get(name) or ""
    codes = about.variable_value_labels.get(name, {})
    meanings = series(
        (f"{code} = {text}" for code, text in zip(spell(codes), codes.values(), strict=True)), most=20
    )
    return f"{label} ({meanings})" if label and meanings else label or meanings
