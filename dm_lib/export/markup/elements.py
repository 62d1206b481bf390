"""The only place where names and values become XML text."""

import re
import sys
from xml.sax.saxutils import escape, quoteattr

Scalar = str | float | bool

LARGEST = sys.float_info.max
FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class NoEquivalentError(Exception):
    """PMML cannot say this. The message is a phrase that can follow “it uses”."""


def tag(element: str, /, *content: str, **attributes: Scalar | None) -> str:
    """An element round `content`, which is XML already. An attribute that is None is left out."""
    given = "".join(
        f" {key}={quoteattr(_spelled(value))}" for key, value in attributes.items() if value is not None
    )
    inner = "".join(content)
    return f"<{element}{given}>{inner}</{element}>" if inner else f"<{element}{given}/>"


def lines(*elements: str) -> str:
    return "".join(f"\n{element}" for element in elements if element) + "\n"


def text(value: Scalar) -> str:
    return escape(_spelled(value), {"\r": "&#13;"})


def legible(label: str) -> str:
    """A label that no score depends on, without the characters that XML cannot hold."""
    return FORBIDDEN.sub(" ", label)


def _spelled(value: Scalar) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if not isinstance(value, str):
        return repr(max(-LARGEST, min(LARGEST, float(value))))
    if FORBIDDEN.search(value):
        raise NoEquivalentError(f"a control character, in “{legible(value)}”, which XML cannot hold")
    return value
