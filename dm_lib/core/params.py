"""Settings that declare their parameters, which then give their form, their checks and their docs.

class Tree(Settings, frozen=True):
    depth: Annotated[int, Param("Depth", "The longest chain of questions.", low=1, high=20)] = 6
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from msgspec import NODEFAULT, Struct, structs

from dm_lib.core.errors import UserError
from dm_lib.core.table import ColumnType
from dm_lib.core.words import listing, number

Pick = Literal["column", "numeric column", "category column", "text column", "date column", "table", "option"]

_SUITS: dict[Pick, tuple[ColumnType, ...]] = {
    "numeric column": ("integer", "number"),
    "category column": ("text", "boolean", "integer", "number"),
    "text column": ("text",),
    "date column": ("date", "timestamp"),
}


@dataclass(frozen=True)
class Param:
    """What a field means. `pick` says that its text names a column, a table or an option on offer."""

    label: str
    help: str = ""
    low: float | None = None
    high: float | None = None
    pick: Pick | None = None
    of: str | None = None  # the field that names the table to pick a column from, if not the one at hand
    when: tuple[str, ...] = ()  # another field, then those of its values for which this one matters
    share: bool = False  # a number from 0 to 1 that forms show as a percentage
    formula: bool = False
    long: bool = False  # text of several lines
    advanced: bool = False
    tries: tuple[object, ...] = ()  # the values that tuning tries


@dataclass(frozen=True)
class Field:
    """A declared field: `type` is int, float, str, bool or date, and `many` makes it a tuple of them."""

    name: str
    param: Param
    type: type
    choices: tuple[str, ...]
    many: bool
    optional: bool
    default: Any


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    """A record whose declared fields are checked whenever one is made."""

    def __post_init__(self) -> None:
        for field in declared(type(self)):
            value = getattr(self, field.name)
            for each in value if field.many else [] if value is None else [value]:
                _check(field, each)


@cache
def declared(settings: type[Settings]) -> tuple[Field, ...]:
    """The fields of `settings` that carry a `Param`, in order."""
    hints = get_type_hints(settings, include_extras=True)
    fields = []
    for info in structs.fields(settings):
        if get_origin(hints[info.name]) is not Annotated:
            continue
        hint, param = get_args(hints[info.name])
        optional = type(None) in get_args(hint)
        many = get_origin(hint) is tuple
        if optional or many:
            hint = get_args(hint)[0]
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        default = None if info.default is NODEFAULT else info.default
        fields.append(Field(info.name, param, str if choices else hint, choices, many, optional, default))
    return tuple(fields)


def suits(pick: Pick, type: ColumnType) -> bool:
    """Whether a field with this `pick` can name a column of this type."""
    return pick not in _SUITS or type in _SUITS[pick]


def _check(field: Field, value: Any) -> None:
    param = field.param
    if field.choices and value not in field.choices:
        raise UserError(f"{param.label} cannot be “{value}”. Choose {listing(field.choices, last='or')}.")
    if field.type not in (int, float):
        return
    if not math.isfinite(value):
        raise UserError(f"{param.label} cannot be {value}. Give an ordinary number.")
    if param.low is not None and value < param.low:
        raise UserError(f"{param.label} cannot be {number(value)}. Give {number(param.low)} or more.")
    if param.high is not None and value > param.high:
        raise UserError(f"{param.label} cannot be {number(value)}. Give {number(param.high)} or less.")
