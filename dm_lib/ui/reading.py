"""What an import would make of a source, with a way to overrule each guess."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import streamlit as st
from msgspec.structs import replace

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.table import SQL_TYPES
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import Imported
from dm_lib.ingest.report import CollectionReport
from dm_lib.report.collection import collection_section, readings_grid
from dm_lib.ui.messages import md
from dm_lib.ui.sections import show, show_block, show_rows

_SHOWN_ROWS = 50
_GUESSED = ReadOptions()
_CHOICES: dict[str, tuple[str, dict[str, str]]] = {
    "separator": (
        "Separator",
        {",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Vertical bar", " ": "Space"},
    ),
    "quote": ("Quotation mark", {'"': "Double", "'": "Single", "": "None"}),
    "encoding": (
        "Encoding",
        {name: name for name in ("utf-8", "cp1252", "cp1250", "cp1251", "utf-16", "shift_jis")},
    ),
    "decimal": ("Decimal mark", {".": "Point, as in 1,234.5", ",": "Comma, as in 1.234,5"}),
    "date_order": ("Date order", {"dmy": "Day first", "mdy": "Month first"}),
}


def previewed(
    identity: str, read: Callable[[Path, ReadOptions], Imported], start: ReadOptions = _GUESSED
) -> tuple[ReadOptions, bool]:
    """Draw the preview, and give the user's options and whether the source can be read with them."""
    key = f"options {identity} {start}"
    options: ReadOptions = st.session_state.get(key, start)
    report = None
    try:
        report, rows = _read(identity, repr(options), lambda folder: read(folder, options))
    except UserError as refusal:
        st.error(md(str(refusal)), icon=":material/error:")
    else:
        show(collection_section(report))

    unsure = not report or options != _GUESSED or bool(report.findings)
    changed = options
    if report and len(report.sheets) > 1:
        sheets = list(report.sheets)
        sheet = st.selectbox("Sheet", sheets, sheets.index(report.options.sheet or sheets[0]), width=360)
        changed = options if sheet == report.options.sheet else replace(start, sheet=sheet)
    if changed == options:
        with st.expander("Overrule a guess", expanded=unsure):
            changed = _overrides(f"{key} {options.sheet}", options, report, start)
    if changed != options:
        st.session_state[key] = changed
        st.rerun()
    if report:
        show_rows(rows)
        show_block(readings_grid(report))
    return options, report is not None


@st.cache_resource(max_entries=8, show_spinner="Reading the start of the source")
def _read(
    identity: str, options: str, _reader: Callable[[Path], Imported]
) -> tuple[CollectionReport, pa.Table]:
    with tempfile.TemporaryDirectory() as folder, connect() as db:
        imported = _reader(Path(folder))
        return imported.report, db.arrow(f"FROM {imported.table.sql} LIMIT {_SHOWN_ROWS}")


def _overrides(
    key: str, options: ReadOptions, report: CollectionReport | None, start: ReadOptions
) -> ReadOptions:
    """Each empty field shows what was guessed."""
    guessed = report.options if report else ReadOptions()
    typed: dict[str, Any] = {}
    with st.grid(3, min_column_width=200):
        for field, (label, names) in _CHOICES.items():
            guess = getattr(guessed, field)
            typed[field] = st.selectbox(
                label,
                list(names),
                None,
                lambda value, names=names: names.get(value, value),  # type: ignore[misc]
                f"{key} {field}",
                placeholder="Automatic" if guess is None else f"{names.get(guess, guess)} (guessed)",
                accept_new_options=field in ("separator", "encoding"),
            )
        line = "Automatic" if guessed.header_line is None else f"{guessed.header_line} (guessed)"
        typed["header_line"] = st.number_input(
            "Header line",
            0,
            value=None,
            key=f"{key} header",
            placeholder=line,
            help="0 if there is no header.",
        )
    typed["keep_trailing"] = st.checkbox(
        "Keep closing rows that look like a total or a note", key=f"{key} keep"
    )
    typed["skip_malformed"] = st.checkbox("Set aside rows with the wrong number of fields", key=f"{key} skip")
    help = (
        "Each line lists the items of one basket. It becomes a table with a row for each item in each basket."
    )
    typed["baskets"] = st.checkbox("One basket a line", start.baskets, f"{key} baskets", help)
    return replace(options, types=_types(key, options, report), **typed)


def _types(key: str, options: ReadOptions, report: CollectionReport | None) -> dict[str, Any]:
    found = {column.name: column.type for column in report.columns} if report else {}
    names = list(dict.fromkeys([*found, *options.types]))
    chosen = st.multiselect("Columns to give another type", names, list(options.types), key=f"{key} {names}")
    kinds = list(SQL_TYPES)
    with st.grid(3, min_column_width=200):
        return {
            name: st.selectbox(
                md(name), kinds, kinds.index(options.types.get(name) or found[name]), key=f"{key} {name}"
            )
            for name in chosen
        }
