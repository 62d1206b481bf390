"""The records of alerts. They are part of the stored format, and none holds an address."""

from typing import Literal
from uuid import UUID

from msgspec import Struct

Trouble = Literal["fix the feed", "recalibrate", "retrain", "overdue"]


class Channel(Struct, frozen=True, tag="alert channel"):
    name: str
    kind: Literal["webhook", "email"]
    key: UUID | None
    """To its address under DM_HOME. Without one, it is the destination of this name in `alerts.toml`."""


class ChannelRemoval(Struct, frozen=True, tag="alert channel removal"):
    channel: int


class Incident(Struct, frozen=True, kw_only=True, tag="incident"):
    """A deployment's trouble, as it was when it began."""

    deployment: str
    goal: str
    model: str
    model_label: str
    trouble: Trouble
    columns: tuple[str, ...] = ()
    rows: int | None = None
    days_overdue: int | None = None


class IncidentEnd(Struct, frozen=True, tag="incident end"):
    incident: int
    how: Literal["cleared", "model replaced", "superseded"]


class Dispatch(Struct, frozen=True, kw_only=True, tag="dispatch"):
    """A try at telling a channel of the record `about`: an `Incident`, an `IncidentEnd`, or none for a test."""

    channel: int
    about: int | None
    sent: bool
    remark: str = ""
