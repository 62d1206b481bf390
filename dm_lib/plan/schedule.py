"""Laying out a plan's steps in working days, from their durations and dependencies."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Annotated

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import fold
from dm_lib.core.words import listing


class PlanStep(Settings, frozen=True):
    name: Annotated[str, Param("Step")]
    days: Annotated[int, Param("Working days", low=1, high=2000)] = 1
    after: Annotated[str, Param("After", "The steps that must finish first, separated by semicolons.")] = ""
    resources: Annotated[str, Param("Who")] = ""
    inputs: Annotated[str, Param("Inputs")] = ""
    outputs: Annotated[str, Param("Outputs")] = ""


@dataclass(frozen=True)
class Slot:
    """A step's place, in working days from the start. Delaying a critical step delays the end."""

    step: PlanStep
    start: int
    critical: bool

    @property
    def end(self) -> int:
        return self.start + self.step.days


def schedule(steps: Sequence[PlanStep]) -> list[Slot]:
    """Each step as early as it can start, in the order given."""
    named: dict[str, PlanStep] = {}
    for step in steps:
        if named.setdefault(fold(step.name), step) is not step:
            raise UserError(f"Two steps are called “{step.name}”. Rename one, so that others can follow it.")
    before = {step: _predecessors(step, named) for step in steps}
    try:
        order = list(TopologicalSorter(before).static_order())
    except CycleError as error:
        circle = listing(step.name for step in error.args[1][1:])
        raise UserError(f"The plan goes in a circle through {circle}. Remove one dependency.") from None

    start: dict[PlanStep, int] = {}
    for step in order:
        start[step] = max((start[other] + other.days for other in before[step]), default=0)
    latest_end = dict.fromkeys(steps, max((start[step] + step.days for step in steps), default=0))
    for step in reversed(order):
        for other in before[step]:
            latest_end[other] = min(latest_end[other], latest_end[step] - step.days)
    return [Slot(step, start[step], start[step] + step.days == latest_end[step]) for step in steps]


def _predecessors(step: PlanStep, named: dict[str, PlanStep]) -> list[PlanStep]:
    names = [name.strip() for name in step.after.split(";") if name.strip()]
    for name in names:
        if fold(name) not in named:
            refusal = unknown("step", name, [other.name for other in named.values()])
            raise UserError(f"Correct the “After” of “{step.name}”. {refusal}")
    return [named[fold(name)] for name in names]
