"""What the registry holds."""

from dm_lib.project.lines import Line, Version
from dm_lib.project.project import Project
from dm_lib.report.registry import Listed, day, rule, versions_section
from dm_lib.report.section import Section


def listed(project: Project, line: Line) -> list[Listed]:
    def one(version: Version) -> Listed:
        model, approval = (
            project.modeling.candidate(version.body.model),
            project.deployments.approval(version),
        )
        place = line.number(version), line.role(version)
        return Listed(
            *place,
            model.label,
            model.design.task,
            version.body,
            version.at,
            approval.author if approval else None,
        )

    return [*map(one, line.versions)]


def versions(project: Project, line: Line) -> Section:
    return versions_section(line.name, listed(project, line))


def live_text(project: Project) -> str:
    line, live, model = (
        project.deployments.line,
        project.deployments.require_live(),
        project.deployments.scorer,
    )
    text = (
        f"{model.label} has been live since {day(line.since)} as version {line.number(live)} of “{line.name}”, "
        f"and predicts {model.design.task.describe()}."
    )
    acts = rule(live.body.policy, model.design.task)
    return f"{text} Its rule: {acts[0].lower()}{acts[1:]}." if acts else text
