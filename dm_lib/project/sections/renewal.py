"""A renewed model beside the champion that it came from."""

from dm_lib.core.words import count, listing
from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.evaluate.summary import estimate
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project, aggregating
from dm_lib.project.watch.resetting import reference_batches
from dm_lib.report.comparison import comparison_section
from dm_lib.report.registry import day
from dm_lib.report.section import Answer, Section, Text


@aggregating
def against_parent(project: Project, candidate: Candidate) -> Section:
    """On rows that neither learned its ranking from, each at its own cut-off."""
    assert candidate.renewal
    parent, policy = (
        project.modeling.candidate(candidate.renewal.parent),
        project.evaluation.policy(candidate),
    )
    theirs = project.deployments.policy(parent)
    if theirs.economics != policy.economics:
        theirs = project.evaluation.policy(parent)
    rows = project.evaluation.beside_parent(candidate)
    _, *table = comparison_section(("This one", f"Run {parent.number}"), rows, (policy, theirs)).blocks
    notes = [candidate.renewal.account, f"Totals are scaled to {count(policy.population, 'row')}."]
    notes += ["The table’s errors are not cross-fitted."] * (candidate.result.renewed == "recalibrated")
    account = Text(" ".join(notes), quiet=True)
    return Section("Against the model that it renews", [_contest(project, candidate), *table, account])


def challenge_text(project: Project, version: Version) -> str:
    """How a renewed challenger compares, and where its review stands."""
    model = project.modeling.candidate(version.body.model)
    return f"{_contest(project, model).text} {project.signoffs.approval(model).sentence}"


def _contest(project: Project, candidate: Candidate) -> Answer:
    assert candidate.renewal
    task, parent = candidate.design.task, project.modeling.candidate(candidate.renewal.parent).label
    rows = project.evaluation.beside_parent(candidate)
    calibrated = candidate.result.renewed == "recalibrated"
    code = "log_loss" if calibrated and task.classes else leading(task)
    measure, (ours, theirs) = MEASURES[code], (estimate(each, MEASURES[code].of) for each in rows)
    # Its own figure is the cross-fitted one, and the interval moves with that.
    value = candidate.result.validation[code] if calibrated else ours.value
    low, high = sorted(measure.merit(end + value - ours.value) for end in (ours - theirs).interval)
    where = count(len(rows[0]), "held-out row" if candidate.design.counts.holdout else "validation row")
    finding = "clearly better" if low > 0 else "clearly worse" if high < 0 else "a difference within chance"
    return Answer(
        f"On {where}, {candidate.label} has {measure.noun} {measure.spell(value)}, against "
        f"{measure.spell(theirs.value)} for {parent}: {finding}.",
        "good" if low > 0 else "warning" if high < 0 else "neutral",
    )


def reference_text(project: Project) -> str:
    """What the champion's batches are held against, and who said so."""
    reset = project.monitoring.reset(project.deployments.require_live())
    names = listing(batch.name for batch in reference_batches(project))
    renewal = project.deployments.scorer.renewal
    own = (
        "the newest of the model’s training rows"
        if renewal and renewal.levelled
        else "the model’s training rows"
    )
    text = f"Batches are held against {names or own}"
    return (
        f"{text}, as {reset.author} decided on {day(reset.at)}: {reset.body.reason}" if reset else f"{text}."
    )
