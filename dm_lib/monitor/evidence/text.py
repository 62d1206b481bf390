"""Users' text inside a snapshot. It must be safe as it is stored, since Evidently's own server shows it too."""

import re

_JOINER = "\u2060"


def inert(text: str) -> str:
    """Text that looks the same, but in which neither Plotly nor a script block finds a tag or an entity."""
    return re.sub(r"<(?=[/!a-zA-Z])|&(?=#?\w+;)|\{(?=\{)", rf"\g<0>{_JOINER}", text)


def not_markdown(text: str) -> str:
    return re.sub(r"(?!: )([!-/:-@\[-`{-~])", r"\\\1", inert(" ".join(text.split())))
