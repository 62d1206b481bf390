"""The record of a user's choice among Evidently's tests. It is part of the stored format."""

from msgspec import Struct


class Choice(Struct, frozen=True):
    method: str
    threshold: float


class ColumnTest(Struct, frozen=True, tag="column test"):
    """How an input is tested for drift from here on, in every version of the deployment of this name."""

    deployment: str
    column: str
    choice: Choice | None
    """None is our rule."""
