"""A deployment's batches, as sections. They read only what is stored, so a reviewer may see them."""

from collections.abc import Sequence
from dataclasses import replace as changed

from msgspec.structs import replace

from dm_lib.project.lines import Version
from dm_lib.project.phases.privacy import private_columns, unquoted_verdict
from dm_lib.project.project import Project, aggregating
from dm_lib.project.watch.health import Health, health
from dm_lib.report.delivery import BatchPoint, Wording
from dm_lib.report.monitoring import TONES
from dm_lib.report.section import Answer, Grid, Heading, Section, Text
from dm_lib.report.shadow import shadow_blocks
from dm_lib.store.records import Batch


def point(project: Project, batch: Batch) -> BatchPoint:
    monitoring = project.monitoring
    return BatchPoint(
        batch.name,
        batch.verdict,
        monitoring.drift(batch),
        batch.delivered,
        batch.estimate,
        monitoring.deployment(batch).promised,
        batch.promised_profit,
        wording(project, monitoring.version(batch)),
    )


def points(project: Project, quoting: bool = True) -> list[BatchPoint]:
    """Every batch, in order. Unless `quoting`, no verdict gives a value that could single somebody out."""
    monitoring, batches = project.monitoring, _labelled(project)
    if not quoting:
        private = private_columns(project, *{monitoring.scorer(batch).design.name for batch in batches})
        batches = [replace(batch, verdict=unquoted_verdict(batch.verdict, private)) for batch in batches]
    return [point(project, batch) for batch in batches]


def _labelled(project: Project) -> list[Batch]:
    monitoring = project.monitoring
    return [replace(monitoring.batch(id).body, name=label) for id, label in monitoring.labels.items()]


def wording(project: Project, version: Version) -> Wording:
    policy, task = version.body.policy, project.modeling.candidate(version.body.model).design.task
    if not policy.economics:
        return Wording(amounts=not task.classes, positive=task.positive)
    return Wording(policy.terms, policy.economics.currency, not task.classes)


def challengers(project: Project) -> list[Section]:
    """Each against the live model, on the batches whose feed was sound and whose outcomes, if any, are complete."""
    monitoring, line = project.monitoring, project.deployments.line
    batches = [
        batch
        for batch in _labelled(project)
        if monitoring.by_live_model(batch)
        and not (batch.verdict.broken or (batch.followed and batch.followed.open_until))
    ]

    def section(version: Version) -> Section:
        own = [
            (batch.name, each) for batch in batches for each in batch.shadows if each.version == version.id
        ]
        label = f"{project.modeling.candidate(version.body.model).label}, version {line.number(version)},"
        compared = [(name, each.comparison) for name, each in own if each.comparison]
        refused = [
            Text(f"It could not score “{name}”. {each.refusal}", quiet=True)
            for name, each in own
            if each.refusal
        ]
        return Section(label, [*shadow_blocks(label, compared, wording(project, version)), *refused[-1:]])

    return [section(version) for version in reversed(line.challengers)]


def standing(found: Health) -> Answer:
    """What to do about a deployed model, in a sentence or three."""
    if not found.verdict:
        text = f"No batch has been checked since {found.model} went live. {found.lateness}"
        return Answer(text.strip(), "bad" if found.overdue else "neutral")
    text = f"Verdict on “{found.batch}”: {found.verdict.level}. {found.verdict.sentence}"
    return Answer(f"{found.lateness} {text}".strip(), "bad" if found.overdue else TONES[found.verdict.level])


@aggregating
def unquoted_standing(project: Project) -> Answer:
    """For readers who may not see rows."""
    found = health(project)
    private = private_columns(project, project.deployments.scorer.design.name)
    return standing(changed(found, verdict=found.verdict and unquoted_verdict(found.verdict, private)))


def overview(found: Sequence[Health]) -> Grid:
    rows = [
        (
            each.deployment,
            each.model,
            each.verdict.level.capitalize() if each.verdict else "No batch yet",
            each.batch,
            each.lateness,
        )
        for each in found
    ]
    return Grid([Heading(title) for title in ("Deployment", "Model", "Verdict", "Batch", "Schedule")], rows)
