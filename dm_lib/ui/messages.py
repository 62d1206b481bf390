"""Plain text on a page, and errors as messages."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from dm_lib.core.errors import UserError, explain

_log = logging.getLogger(__name__)

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")
# Streamlit finds links, emoji, icons and arrows after it has read the escapes. An invisible joiner hides them.
_STILL_SPECIAL = re.compile(r"(?<=:)(?=\S)|(?<=www)(?=\.)|(?=@)|(?<=[-<>~])(?=[-=>])", re.IGNORECASE)


def md(text: str) -> str:
    """Markdown that shows exactly this text. Everything from a user or a file passes through here."""
    escaped = _PUNCTUATION.sub(r"\\\1", _STILL_SPECIAL.sub("\u2060", text))
    return "  \n".join(line.strip() for line in escaped.splitlines())


@contextmanager
def refusals() -> Iterator[None]:
    """Show a refusal where it happened, and carry on with the page."""
    try:
        yield
    except UserError as error:
        st.error(md(str(error)), icon=":material/error:")


@contextmanager
def guarded() -> Iterator[None]:
    """The last resort for a page. A bug's traceback goes to the log."""
    try:
        yield
    except Exception as error:
        if not (message := explain(error)):
            _log.exception("A page failed")
            message = (
                "DM Workbench has met a fault of its own. Your work is safe; the terminal has the details."
            )
        st.error(md(message), icon=":material/error:")


def saved(message: str = "Saved") -> None:
    """Confirm a change, and redraw the page from the stored state."""
    st.toast(md(message), icon=":material/check:")
    st.rerun()
