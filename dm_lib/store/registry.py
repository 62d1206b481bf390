"""The records that move a deployment's versions between roles. They are part of the stored format."""

from typing import Literal

from msgspec import Struct

Action = Literal["promote", "roll back", "retire"]


class Move(Struct, frozen=True, kw_only=True, tag="move"):
    """`version` is the id of the `Deployment` that becomes the champion, or that is retired."""

    version: int
    action: Action
    approval: int | None = None
    reason: str = ""
