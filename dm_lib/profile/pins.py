"""Charts that the user keeps for the report. A pin stores settings, so it follows the table's versions."""

from typing import Annotated, ClassVar

from msgspec import Struct

from dm_lib.core.params import Param, Settings
from dm_lib.profile.views import View


class TargetRate(Settings, frozen=True, tag="target rate"):
    """Unlike a `View`, this is read from the stored study of the target."""

    title: ClassVar[str] = "Target rate"

    column: Annotated[str, Param("Predictor", "The most informative come first.", pick="column")]


class Pin(Struct, frozen=True):
    view: View | TargetRate
    note: str
