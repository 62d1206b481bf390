"""A deployment's versions, and what each one takes and does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from dm_lib.core.table import Column
from dm_lib.core.words import number, percent
from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.evaluate.policy import Policy
from dm_lib.model.task import Task
from dm_lib.report.section import Grid, Heading, Section
from dm_lib.store.records import Deployment


@dataclass(frozen=True)
class Listed:
    number: int
    role: str
    label: str
    task: Task
    deployment: Deployment
    added: datetime
    approver: str | None


def versions_section(name: str, versions: Sequence[Listed]) -> Section:
    def promise(version: Listed) -> str:
        code = leading(version.task)
        return f"{MEASURES[code].title} {MEASURES[code].spell(version.deployment.promised[code])}"

    headings = [
        Heading("Version", "integer"),
        *map(Heading, ("Role", "Model", "Promised", "Rule", "Approved by", "Added")),
    ]
    rows = [
        (
            v.number,
            v.role.capitalize(),
            v.label,
            promise(v),
            rule(v.deployment.policy, v.task),
            v.approver,
            day(v.added),
        )
        for v in reversed(versions)
    ]
    return Section(f"Versions of “{name}”", [Grid(headings, rows)])


def schema_section(inputs: Sequence[Column]) -> Section:
    return Section(
        "Input schema", [Grid([Heading("Column"), Heading("Type")], [(c.name, c.type) for c in inputs])]
    )


def rule(policy: Policy, task: Task) -> str | None:
    """Whom the policy acts on. None for amounts that are only predicted."""
    if policy.cutoff is None:
        return policy.terms.nobody if task.classes or policy.economics else None
    if policy.fixed_depth is not None:
        whom = f"the top {percent(min(policy.fixed_depth, policy.deepest))} of each list"
    elif policy.value_column:
        whom = f"those whose expected value is {number(policy.cutoff)} or more"
    elif task.classes:
        whom = f"those who score {policy.cutoff:.3f} or more" + f" for “{task.positive}”" * (
            len(task.classes) > 2
        )
    else:
        whom = f"those predicted at {number(policy.cutoff)} or more"
    return f"{policy.terms.act} {whom}"


def day(moment: datetime) -> str:
    local = moment.astimezone()
    return f"{local.day} {local:%B %Y}"
