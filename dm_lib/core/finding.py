"""Something about the data that a person should know."""

from typing import Literal

from msgspec import Struct

Severity = Literal["problem", "warning", "note"]
Aspect = Literal["accuracy", "completeness", "consistency", "timeliness"]


class Finding(Struct, frozen=True, kw_only=True):
    """One observation, in plain text. `code` is stable, so programs and docs may refer to it."""

    code: str
    severity: Severity
    aspect: Aspect
    column: str | None
    message: str
    why: str
    remedy: str
