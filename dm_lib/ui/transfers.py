"""Files coming in through the browser, and going out."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import streamlit as st

from dm_lib.core.errors import UserError
from dm_lib.ingest.read import SUFFIXES
from dm_lib.project.project import Project
from dm_lib.ui.messages import md

_FORMATS = {"CSV": ".csv", "Excel": ".xlsx", "Parquet": ".parquet", "JSON": ".json"}


def file_chooser(project: Project, key: str, label: str) -> Path | None:
    """A file by upload, or by path if it is large. `clear` empties the chooser once the file is used."""
    key = f"{key} {rounds(key)}"
    upload = st.file_uploader(label, type=SUFFIXES, key=f"{key} upload")
    if upload is None:
        return _by_path(project, key)
    staged: Path | None = st.session_state.get(upload.file_id)
    if not (staged and staged.exists()):
        staged = st.session_state[upload.file_id] = project.files.new_scratch() / (
            Path(upload.name).name or "upload"
        )
        staged.write_bytes(upload.getbuffer())
    return staged


def _by_path(project: Project, key: str) -> Path | None:
    reach = project.actor.reach
    if reach and not reach.folder:
        return None
    place = f"in “{reach.folder}” on the server" if reach else "on this machine"
    with st.expander(md(f"Or give the path of a large file {place}"), type="compact"):
        # Windows puts quotation marks round a copied path.
        typed = st.text_input("Path", key=f"{key} path").strip().strip('"')
    if not typed:
        return None
    path = project.actor.file(Path(os.path.expanduser(typed)))  # noqa: PTH111 - pathlib fails on “~nobody”
    if not path.is_file():
        raise UserError(f"There is no file “{typed}”. Check the path.")
    return path.resolve()


def format_chooser() -> str:
    """The suffix of a file of rows."""
    return _FORMATS[st.segmented_control("Format", list(_FORMATS), default="CSV", required=True)]


def identity(path: Path) -> str:
    """Text that changes when the file does."""
    return f"{path} {path.stat().st_mtime_ns}"


def clear(key: str) -> None:
    st.session_state[f"{key} round"] = rounds(key) + 1


def rounds(key: str) -> int:
    """How many files have been taken from this chooser."""
    return int(st.session_state.get(f"{key} round", 0))


def offer(label: str, file_name: str, path: Path) -> None:
    """A button for a file that exists."""
    st.download_button(label, path.read_bytes, file_name, on_click="ignore", icon=":material/download:")


def download(
    label: str,
    file_name: str,
    write: Callable[[Path], object],
    style: Literal["primary", "secondary"] = "secondary",
) -> None:
    """A button whose file is written only when it is clicked."""

    def content() -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"download{Path(file_name).suffix}")
            write(path)
            return path.read_bytes()

    st.download_button(label, content, file_name, on_click="ignore", type=style, icon=":material/download:")
