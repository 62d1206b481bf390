"""The decision that a model supports, and what stands behind it."""

from dataclasses import replace

from dm_lib.core.words import count, number, percent
from dm_lib.evaluate.lift import lift_intervals
from dm_lib.evaluate.plans import is_yes_or_no, profit_band, sensitivities, tried
from dm_lib.evaluate.policy import Policy
from dm_lib.evaluate.predictions import Predictions
from dm_lib.evaluate.terms import about
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project, aggregating
from dm_lib.project.sections.modeling import question
from dm_lib.report.decision import criteria_section, decision_section
from dm_lib.report.later import later_warning
from dm_lib.report.lift import lift_section
from dm_lib.report.palette import MAIN
from dm_lib.report.profit import approaches_section, profit_section, sensitivity_section
from dm_lib.report.section import Answer, Block, Chart, Charts, Grid, Section, Text, missing

_NO_MODEL = missing("a model", "Train one on the Modeling page.")
_NOTABLE_GAP = 0.01  # of training's rate


@aggregating
def recommendation(project: Project, candidate: Candidate) -> Section:
    evaluation = project.evaluation
    tried_later = candidate.design.settings.by_time and evaluation.is_open(candidate)
    lasting = tried_later or not later_warning(candidate.result)
    section = decision_section(evaluation.policy(candidate), evaluation.evidence(candidate), lasting)
    answer, *rest = section.blocks
    doubted = project.modeling.stale(candidate) or project.modeling.open_questions(candidate)
    if doubted and isinstance(answer, Answer) and answer.tone == "good":
        return Section(section.title, [Answer(answer.text), *rest])
    return section


def provenance(project: Project, candidate: Candidate) -> Text:
    """Which rows the figures come from, and which chose the cut-off."""
    evaluation = project.evaluation
    policy, rows = evaluation.policy(candidate), len(evaluation.evidence(candidate))
    fixed, chosen = policy.fixed_depth is not None, policy.fixed_depth is None and policy.cutoff is not None
    openings = len(evaluation.openings(candidate))
    times = "once" if openings == 1 else f"{openings} times"
    if evaluation.is_open(candidate):
        said = [
            f"{candidate.label}, measured on the holdout: {count(rows, 'row')} that it never saw.",
            "The cut-off was chosen on validation rows." * chosen,
            f"The holdout has been opened {times}.",
            _other_rate(project, candidate),
        ]
    else:
        closed = "The holdout is closed."
        if not candidate.design.counts.holdout:
            closed = "There is no holdout."
        elif openings:
            closed = f"The holdout is closed for this model, but has been opened {times} for others."
        optimism = ", which also chose the cut-off and so flatter it a little" * chosen
        said = [f"{candidate.label}, measured on {count(rows, 'validation row')}{optimism}.", closed]
    if fixed:
        late = ", after the holdout had been seen" * evaluation.fixed_in_hindsight(candidate)
        said.append(f"An analyst fixed the depth{late}.")
    return Text(" ".join(filter(None, [*said, "Ranges are 95% intervals."])), quiet=True)


def _other_rate(project: Project, candidate: Candidate) -> str:
    """Why counts and money move when the holdout is opened, if its rate is not training's."""
    evaluation, task = project.evaluation, candidate.design.task
    held, trained = (evaluation.rows(candidate, on_holdout).ranking.rate for on_holdout in (True, False))
    spell = percent if task.classes else number
    if spell(held) == spell(trained) or abs(held - trained) < _NOTABLE_GAP * abs(trained):
        return ""
    rate = about(evaluation.policy(candidate).terms, task).rate.lower()
    return (
        f"Its {rate} is {spell(held)}, against {spell(trained)} in training. Totals are scaled from the "
        f"holdout’s, so they assume a {'higher' if held > trained else 'lower'} {rate} than validation’s did."
    )


@aggregating
def doubts(project: Project, candidate: Candidate) -> list[Answer]:
    stale = project.modeling.stale(candidate)
    texts = [f"This model is out of date. {stale}"] * bool(stale)
    texts += map(question, project.modeling.open_questions(candidate))
    return [*(Answer(text, "warning") for text in texts), *filter(None, [later_warning(candidate.result)])]


def criteria(project: Project, candidate: Candidate) -> Section:
    terms = about(project.evaluation.policy(candidate).terms, candidate.design.task)
    return criteria_section(project.evaluation.checks(candidate), project.business.brief.currency, terms)


def leading_chart(project: Project, candidate: Candidate, colour: str = MAIN) -> list[Chart]:
    """Profit if there are economics; otherwise gains, or for an amount actual against predicted."""
    from dm_lib.report import curves  # Altair is slow to import

    policy, evidence = project.evaluation.policy(candidate), project.evaluation.evidence(candidate)
    curve = curves.Curve(candidate.label, colour, policy.ordered(evidence).ranking)
    if policy.economics:
        return [curves.profit_chart(curve, policy, profit_band(policy, evidence))]
    if curve.ranking.amounts:
        return [curves.accuracy_chart(curve, evidence.task.target)]
    return [curves.gains_chart([curve], about(policy.terms, evidence.task))] if curve.ranking.has_lift else []


def lift(policy: Policy, predictions: Predictions, groups: int = 10) -> Section:
    rows = policy.ordered(predictions)
    intervals = lift_intervals(rows, groups) if rows.ranking.has_lift else None
    return lift_section(rows.ranking, policy, groups, about(policy.terms, rows.task), intervals)


@aggregating
def approaches(project: Project, candidate: Candidate) -> Section:
    """Against nobody, everybody and the current rule, on rows that the rule has been scored on too."""
    evaluation, policy = project.evaluation, project.evaluation.policy(candidate)
    if not (rule := project.modeling.current_rule(candidate)):
        note = "To compare with today’s practice, state the current rule on the Modeling page."
        return approaches_section(policy, evaluation.evidence(candidate), {}, note)
    lineup, validation = evaluation.lineup(candidate, [rule]), project.modeling.predictions(rule)
    own, theirs = lineup.predictions
    name = "Follow the current rule" + ", at its best depth" * (not is_yes_or_no(validation))
    behind = evaluation.is_open(candidate) and not lineup.on_holdout
    note = "On validation rows, since the rule was stated after the holdout was opened." * behind
    return approaches_section(
        policy, own, {name: tried(evaluation.policy_beside(candidate, rule), theirs)}, note
    )


def sensitivity(project: Project, candidate: Candidate) -> Section:
    evaluation, policy = project.evaluation, project.evaluation.policy(candidate)
    if not policy.economics:
        return Section("Sensitivity", [])
    found = sensitivities(
        policy, evaluation.rows(candidate, on_holdout=False), evaluation.evidence(candidate)
    )
    return sensitivity_section(policy, found)


def verdict(project: Project, candidate: Candidate) -> list[Block]:
    """All that the page opens with, but for its chart."""
    return [
        *recommendation(project, candidate).blocks,
        provenance(project, candidate),
        *doubts(project, candidate),
        *criteria(project, candidate).blocks,
    ]


@aggregating
def summary(project: Project) -> list[Section]:
    if not (selected := project.modeling.selected):
        return [Section("Decision", [_NO_MODEL])]
    return [Section("Decision", [*verdict(project, selected), *leading_chart(project, selected)])]


@aggregating
def tables(project: Project) -> list[Section]:
    selected = project.modeling.require_selected()
    policy, evidence = project.evaluation.policy(selected), project.evaluation.evidence(selected)
    made = [lift(policy, evidence), *([profit_section(policy, evidence)] if policy.economics else [])]
    return [Section(each.title, [*each.blocks, provenance(project, selected)]) for each in made]


@aggregating
def chapter(project: Project) -> list[Section]:
    from dm_lib.project.sections.robustness import by_period
    from dm_lib.report import curves

    if not (selected := project.modeling.selected):
        return [Section("Evaluate results", [_NO_MODEL])]
    policy, evidence = project.evaluation.policy(selected), project.evaluation.evidence(selected)
    curve = curves.Curve(selected.label, MAIN, policy.ordered(evidence).ranking)
    parts = [*summary(project), lift(policy, evidence)]
    if curve.ranking.has_lift:
        charts = [curves.lift_chart([curve]), curves.groups_chart(curve)]
        parts.append(Section("", [Charts(charts)]))
    if policy.economics:
        parts += [
            approaches(project, selected),
            profit_section(policy, evidence),
            sensitivity(project, selected),
        ]
    parts += by_period(project, selected)
    blocks = [
        replace(block, title=part.title) if isinstance(block, Grid) and n else block
        for n, part in enumerate(parts)
        for block in part.blocks
    ]
    return [Section("Evaluate results", blocks)]
