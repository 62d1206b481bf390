"""Every learner, by name."""

from collections.abc import Mapping, Sequence
from typing import get_args

import msgspec

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.params import declared
from dm_lib.core.words import listing
from dm_lib.learn.combinations import AnyLearner, Logged
from dm_lib.learn.techniques import Single

__all__ = ["LEARNERS", "TECHNIQUES", "AnyLearner", "intricacy", "learner_named", "set_up"]

LEARNERS: dict[str, type[AnyLearner]] = {learner.name(): learner for learner in get_args(AnyLearner)}
TECHNIQUES: dict[str, type[Single]] = {
    kind.name(): kind for kind in get_args(Single) if kind.group != "References"
}
"""Those that a user picks and sets up. The others build on these, or come with every run."""


def learner_named(name: str) -> type[Single]:
    if name not in TECHNIQUES:
        raise unknown("learner", name, ["auto", *TECHNIQUES])
    return TECHNIQUES[name]


def set_up(names: Sequence[str], settings: Mapping[str, object]) -> list[AnyLearner]:
    """The named techniques. Each takes those of the settings that it has, typed in as text or not."""
    kinds = [learner_named(name) for name in names]
    known = [field for kind in kinds for field in kind.__struct_fields__]
    for name in settings:
        if name not in known:
            raise unknown("setting", name, dict.fromkeys(known))
    own = (
        {name: value for name, value in settings.items() if name in kind.__struct_fields__} for kind in kinds
    )
    try:
        return [
            msgspec.convert(_spelled(kind, values), kind, strict=False)
            for values, kind in zip(own, kinds, strict=True)
        ]
    except msgspec.ValidationError as error:
        raise UserError(
            f"A setting is not valid: {error}. The manual’s Settings page lists what is allowed."
        ) from None


def _spelled(kind: type[Single], values: dict[str, object]) -> dict[str, object]:
    """A choice may be given by its start, in any letter case."""
    for field in (field for field in declared(kind) if field.choices and field.name in values):
        typed = str(values[field.name])
        if (
            len(meant := [choice for choice in field.choices if choice.lower().startswith(typed.lower())])
            != 1
        ):
            raise UserError(
                f"{field.param.label} cannot be “{typed}”. Choose {listing(field.choices, 'or', 12)}."
            )
        values = values | {field.name: meant[0]}
    return values


def intricacy(learner: AnyLearner) -> int:
    """How hard its model is to read. The flexible techniques are all as hard as each other."""
    if isinstance(learner, Logged):
        return intricacy(learner.members[0])
    groups = {"Flexible": len(LEARNERS), "Combinations": len(LEARNERS) + 1}
    return groups.get(learner.group, list(LEARNERS).index(learner.name()))
