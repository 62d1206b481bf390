"""The sections that every goal has alike, for its pages, its reports and the terminal."""

from collections.abc import Collection

from msgspec.structs import replace

from dm_lib.core.table import unique_names
from dm_lib.monitor.drift import shortened
from dm_lib.project.goals import blocks, watching
from dm_lib.project.goals.models import Fitted
from dm_lib.project.goals.pursuit import Pursuit
from dm_lib.project.phases.privacy import private_columns, unquoted_verdict
from dm_lib.project.project import Project, aggregating
from dm_lib.project.signoff import State
from dm_lib.project.watch.health import health as predictive_health
from dm_lib.report.delivery import BatchPoint
from dm_lib.report.joint import joint_section
from dm_lib.report.monitoring import TONES, batch_section
from dm_lib.report.review import when
from dm_lib.report.section import Answer, Block, Grid, Section, Text, Tone
from dm_lib.store.goals import GoalBatch

_SIGNED: dict[State, Tone] = {"unsigned": "neutral", "approved": "good", "rejected": "bad", "void": "warning"}


def result(pursuit: Pursuit, model: Fitted) -> Block:
    """What the model found, in a sentence."""
    return pursuit.models.sections(model, "modeling")[0].blocks[0]


def assessment(pursuit: Pursuit, model: Fitted) -> Block:
    """How far that can be trusted, likewise."""
    return pursuit.models.sections(model, "evaluation")[0].blocks[0]


def cautions(pursuit: Pursuit, model: Fitted) -> list[Block]:
    stale = pursuit.models.stale(model)
    return [Answer(f"This model is out of date. {stale} Fit it again.", "warning")] if stale else []


def models(pursuit: Pursuit) -> Grid:
    """The latest first."""
    selected, live = pursuit.models.selected, pursuit.release.live

    def note(model: Fitted) -> str:
        notes = {
            "selected": model == selected,
            "live": model == live,
            "out of date": pursuit.models.stale(model),
        }
        return ", ".join(word for word, applies in notes.items() if applies).capitalize()

    rows = [(m.heading, m.body.measures, note(m)) for m in reversed(pursuit.models.all.values())]
    return blocks.models_grid(pursuit.goal.measures, rows)


def criteria(pursuit: Pursuit, model: Fitted) -> list[Block]:
    return blocks.criteria_blocks(pursuit.goal.measures, pursuit.release.bars, model.body.measures)


def sign_off(project: Project, pursuit: Pursuit, model: Fitted) -> list[Block]:
    """Where the sign-off stands, then each person's last word."""
    approval = pursuit.release.approval(model)
    blocked = project.signoffs.required and approval.state != "approved"
    text = approval.sentence + " It cannot be deployed until it is approved." * blocked
    found: list[Block] = [Answer(text, _SIGNED[approval.state])]
    for entry in (signature.entry for signature in approval.signatures):
        verb, reason = "approved" if entry.body.approved else "rejected", entry.body.reason
        text = f"{entry.author} ({entry.body.role}) {verb} it on {when(entry.at)}."
        found.append(Text(text + f" “{reason}”" * bool(reason), quiet=True))
    return found


def comments(pursuit: Pursuit) -> list[Block]:
    """On any of the goal's models, since a remark on one often leads to the next."""
    found: list[Block] = []
    for entry in pursuit.release.comments:
        about = pursuit.models.named(entry.body.model).label
        found += [Text(f"{entry.author} on {about}, {when(entry.at)}", quiet=True), Text(entry.body.text)]
    return found


def live(pursuit: Pursuit) -> Text:
    if not (deployment := pursuit.release.deployment):
        return Text("No model is deployed yet. Deploy one on the Deployment page.")
    return Text(f"{pursuit.release.require_live().heading} has been live since {when(deployment.at)}.")


def health(project: Project, pursuit: Pursuit) -> Answer:
    """Of the live model. A reviewer's verdict quotes no value that could identify somebody."""
    found = watching.health(project, pursuit)
    if not (verdict := found.verdict):
        text = f"The model is live, and no batch has been checked yet. {found.lateness}"
        return Answer(text.strip(), "bad" if found.overdue else "neutral")
    if not project.actor.may_edit:
        verdict = unquoted_verdict(
            verdict, aggregating(private_columns)(project, pursuit.release.require_live().setup.table)
        )
    text = f"{verdict.level.capitalize()}, as “{found.batch}” shows. {verdict.sentence} {found.lateness}"
    return Answer(text.strip(), "bad" if found.overdue else TONES[verdict.level])


def overview(project: Project, pursuit: Pursuit) -> list[Block]:
    """For Home: what the selected model found, and how the live one is doing."""
    model = pursuit.models.selected
    found = [result(pursuit, model), *cautions(pursuit, model)] if model else []
    return [*found, health(project, pursuit)] if pursuit.batches.latest else found


def other_alarms(project: Project) -> list[Block]:
    """Live models that need action, and that the pages of the current goal do not show."""
    found = [
        (each.goal.title, watching.health(project, each))
        for each in project.goals.deployed
        if each.goal.key != project.goals.key
    ]
    if project.goals.current and project.deployments.live:
        found.append(("Predict", predictive_health(project)))
    text = "The live model of the goal “{}” needs action. Turn to that goal on the Business page to see why."
    return [Answer(text.format(title), "bad") for title, each in found if each.needs_action]


def batch(pursuit: Pursuit, checked: GoalBatch) -> Section:
    """The verdict, the goal's own figures, and the inputs' drift."""
    found: list[Block] = [Answer(checked.verdict.sentence, TONES[checked.verdict.level])]
    found += [Text(remark, quiet=True) for remark in checked.remarks]
    if (figures := pursuit.batches.figures(checked)) is not None:
        found += pursuit.goal.batch(pursuit.models.mined(pursuit.models.named(checked.model)), figures)
    if drift := pursuit.batches.drift(checked):
        drawn = batch_section(BatchPoint(checked.name, checked.verdict, drift)).blocks
        found += [block for block in drawn if isinstance(block, Grid)]
        if drift.together:
            found += joint_section(drift).blocks[1:]
    return Section("Batch health", found)


def over_time(pursuit: Pursuit, private: Collection[str] = ()) -> Section:
    """The live model's batches. No verdict quotes a value of the `private` columns."""
    title, batches = "Batches over time", [entry.body for entry in pursuit.batches.all]
    if not (latest := pursuit.batches.latest):
        return Section(title, [Text("No batch has been checked yet.")])
    found: list[Block] = [blocks.batches_answer(batches, latest.body)]
    names = unique_names([shortened(each.name) for each in batches], taken=())
    measured = zip(names, map(pursuit.batches.figures, batches), strict=True)
    if len(points := [(name, figures) for name, figures in measured if figures is not None]) > 1:
        found += pursuit.goal.trend(pursuit.models.mined(pursuit.release.require_live()), points)
    guarded = [replace(each, verdict=unquoted_verdict(each.verdict, private)) for each in batches]
    return Section(title, [*found, blocks.batches_grid(guarded)])
