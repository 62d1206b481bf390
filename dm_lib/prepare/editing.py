"""Changing a recipe's list of steps."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from dm_lib.prepare.registry import AnyStep
from dm_lib.prepare.step import Stage, Step
from dm_lib.prepare.steps.exclude import Exclude

# The first of these to meet a column settles it, so a new one must come before the suggested ones.
_FIRST_WINS = (Stage.IMPUTE, Stage.ENCODE)


def place_for(steps: Sequence[Step], kind: type[Step]) -> int:
    """Where a new step meets its columns in the state that it needs."""
    floor = kind.stage if kind.stage in _FIRST_WINS else kind.stage + 1
    if kind is Exclude:  # after whatever makes columns from those that it drops
        return max((n + 1 for n, step in enumerate(steps) if step.stage <= Stage.EXCLUDE), default=0)
    return next((n for n, step in enumerate(steps) if step.stage >= floor), len(steps))


def inserted(steps: Sequence[AnyStep], step: AnyStep) -> tuple[AnyStep, ...]:
    at = place_for(steps, type(step))
    return (*steps[:at], step, *steps[at:])


def covers(step: Step, other: Step) -> bool:
    """Whether the step does all that the other would, perhaps to more columns."""
    ours, theirs = (asdict(replace(each, reason="")) for each in (step, other))
    wider = set(theirs.pop("columns", ())) <= set(ours.pop("columns", ()))
    return type(step) is type(other) and wider and ours == theirs


def without_excluding(steps: Sequence[AnyStep], kept: Sequence[str]) -> list[AnyStep]:
    """The steps, with these columns let back in."""
    result: list[AnyStep] = []
    for step in steps:
        if not isinstance(step, Exclude):
            result.append(step)
        elif columns := tuple(name for name in step.columns if name not in kept):
            result.append(replace(step, columns=columns))
    return result
