"""The process review, sign-off and the plans of a project."""

from dm_lib.core.words import listing
from dm_lib.project.checklist import checklist
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.signoff import Signature, State
from dm_lib.project.watch.health import health
from dm_lib.report.review import STEPS, checklist_grid, plan_blocks, promise_blocks, tally, when
from dm_lib.report.section import Answer, Block, Section, Text, Tone, missing
from dm_lib.store.reviews import Case, DeploymentPlan, MonitoringPlan, Plan, Retrospective

PLANS: dict[type[Plan], tuple[str, str]] = {
    DeploymentPlan: ("Plan deployment", "the deployment plan"),
    MonitoringPlan: ("Plan monitoring and maintenance", "the monitoring plan"),
    Retrospective: ("Review project", "the closing review"),
}
_TONES: dict[State, Tone] = {"unsigned": "neutral", "approved": "good", "rejected": "bad", "void": "warning"}


def process(project: Project, candidate: Candidate | None = None) -> list[Section]:
    """Of the selected model, unless another is given."""
    if not (candidate := candidate or project.modeling.selected):
        absent = missing("a model", "Train one on the Modeling page.")
        return [Section(title, [absent]) for title in ("Review process", "Sign-off")]
    deciding = project.signoffs.approval(candidate).deciding
    unsigned = missing(f"a sign-off on {candidate.label}", "Give it on the Evaluation page.")
    blocks = [verdict(project, candidate) if deciding else unsigned, *signatures(project, candidate)]
    if deciding and not deciding.void:
        blocks += promise_blocks(deciding.entry.body.case, candidate.design.task)
    blocks += comments(project)
    return [review_section(project, candidate), Section("Sign-off", blocks)]


def plans(project: Project) -> list[Section]:
    sections = []
    for kind, (title, name) in PLANS.items():
        plan = project.review.plan(kind)
        blocks = (plan and plan_blocks(plan)) or [missing(name, "Write it on the Deployment page.")]
        sections.append(Section(title, [*(outside_plan(project) if kind is MonitoringPlan else ()), *blocks]))
    return sections


def outside_plan(project: Project) -> list[Block]:
    late = project.deployments.live and health(project).lateness
    return [Answer(late, "warning")] if late else []


def review_section(project: Project, candidate: Candidate) -> Section:
    checks = checklist(project, candidate)
    undecided = missing(
        "the decision to deploy, go back or stop", "An analyst records it on the Evaluation page."
    )
    return Section("Review process", [tally(checks), checklist_grid(checks), decision(project) or undecided])


def decision(project: Project) -> Answer | None:
    if not (entry := project.review.decision):
        return None
    step, label = entry.body.step, project.modeling.candidate(entry.body.model).label
    text = f"Having reviewed {label}, {entry.author} decided on {when(entry.at)} to {STEPS[step]}."
    return Answer(f"{text} {entry.body.reason}".strip(), "good" if step == "deploy" else "warning")


def verdict(project: Project, candidate: Candidate) -> Answer:
    approval = project.signoffs.approval(candidate)
    blocked = project.signoffs.required and approval.state != "approved"
    text = approval.sentence + " It cannot be deployed until it is approved." * blocked
    return Answer(text, _TONES[approval.state])


def case_section(project: Project, case: Case) -> Section:
    """What somebody is asked to sign."""
    candidate = project.modeling.candidate(case.model)
    blocks = [Text(_terms(candidate)), *promise_blocks(case, candidate.design.task)]
    if case.questions:
        question = (
            f"Still unanswered: is {listing(case.questions)} known before the decision? If not, these figures "
            "cannot be repeated on new rows. A sign-off records that the question was open."
        )
        blocks.append(Answer(question, "warning"))
    return Section("What is signed", blocks)


def signatures(project: Project, candidate: Candidate) -> list[Block]:
    signed = project.signoffs.approval(candidate).signatures
    return [Text(_signature(project, candidate, each), quiet=True) for each in signed]


def comments(project: Project) -> list[Block]:
    """On any model, since a remark on one often leads to the next."""
    blocks: list[Block] = []
    for entry in project.review.comments:
        about = project.modeling.candidate(entry.body.model).label
        blocks += [Text(f"{entry.author} on {about}, {when(entry.at)}", quiet=True), Text(entry.body.text)]
    return blocks


def _terms(candidate: Candidate) -> str:
    design = candidate.design
    text = f"{candidate.label}, trained on “{design.name}” to predict “{design.task.target}”."
    if candidate.renewal:
        text = f"{candidate.label}, to predict “{design.task.target}”. {candidate.renewal.account}"
    return f"{text} A change to the data, the recipe, the cut-off or the economics voids a sign-off."


def _signature(project: Project, candidate: Candidate, signature: Signature) -> str:
    entry, case = signature.entry, signature.entry.body.case
    verb = "approved" if entry.body.approved else "rejected"
    notes = {
        f"{entry.author} ({entry.body.role}) {verb} it on {when(entry.at)}.": True,
        f"“{entry.body.reason}”": entry.body.reason,
        "That is now void.": signature.void,
        "Signed by the person who trained it.": entry.author == candidate.run.author,
        f"The question about {listing(case.questions)} was open.": case.questions,
        "Signed before the holdout was opened.": project.evaluation.is_open(candidate) != case.on_holdout,
    }
    return " ".join(note for note, applies in notes.items() if applies)
