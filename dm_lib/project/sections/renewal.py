"""A renewed model beside the champion that it came from."""

from dm_lib.core.words import listing
from dm_lib.evaluate.measures import MEASURES, Code
from dm_lib.evaluate.summary import summarise
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project, aggregating
from dm_lib.project.resetting import reference_batches
from dm_lib.report.comparison import comparison_section
from dm_lib.report.registry import day
from dm_lib.report.section import Answer, Section, Text


@aggregating
def against_parent(project: Project, candidate: Candidate) -> Section:
    """On rows that neither learned its ranking from, each at its own cut-off. Empty for any other model."""
    if not (renewal := candidate.renewal):
        return Section("", [])
    parent, policy = project.modeling.candidate(renewal.parent), project.evaluation.policy(candidate)
    theirs = project.deployments.policy(parent)
    if theirs.economics != policy.economics:
        theirs = project.evaluation.policy(parent)
    rows = project.evaluation.beside_parent(candidate)
    answer, *rest = comparison_section((candidate.label, parent.label), rows, (policy, theirs)).blocks
    if renewal.how == "recalibrated":
        code: Code = "log_loss" if renewal.task.classes else "rmse"
        measure = MEASURES[code]
        now, before = map(measure.spell, (candidate.result.validation[code], measure.of(summarise(rows[1]))))
        answer = Answer(
            f"It is {parent.label} with a new calibration. "
            f"On recent rows its {measure.noun} is {now}, against {before}."
        )
    return Section("Against the model that it renews", [answer, *rest, Text(renewal.account, quiet=True)])


def challenge_text(project: Project, version: Version) -> str:
    """How a renewed challenger compares, and where its review stands."""
    model = project.modeling.candidate(version.body.model)
    answer = against_parent(project, model).blocks[0]
    assert isinstance(answer, Answer)
    number = project.deployments.line.number(version)
    return f"Version {number} waits beside the champion. {answer.text} {project.signoffs.approval(model).sentence}"


def reference_text(project: Project) -> str:
    """What the champion's batches are held against, and who said so."""
    reset = project.monitoring.reset(project.deployments.require_live())
    names = listing(batch.name for batch in reference_batches(project))
    text = f"Batches are held against {names or 'the rows that the model was trained on'}"
    return (
        f"{text}, as {reset.author} decided on {day(reset.at)}: {reset.body.reason}" if reset else f"{text}."
    )
