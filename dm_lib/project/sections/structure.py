"""The insides of models that are trees or rules, measured on training rows."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from dm_lib.core.db import connect
from dm_lib.core.table import DRAW, OUTCOME, ROW, Relation
from dm_lib.core.words import count
from dm_lib.explain.bits import described, shape_bits
from dm_lib.explain.rows import Rows, inputs_of
from dm_lib.explain.segments import Seen, as_nodes, list_segments, tree_segments
from dm_lib.explain.wording import Wording
from dm_lib.learn.combinations import Logged
from dm_lib.learn.learners.expert import ExpertRules
from dm_lib.learn.learners.induction import RuleInduction
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.learn.split import row_weight
from dm_lib.model.families.rules import Beliefs, Multiway, Node, RuleList
from dm_lib.model.families.trees import Trees
from dm_lib.model.model import Model
from dm_lib.model.predictor import families
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.report.expert import expert_sections, fired_section
from dm_lib.report.section import Section
from dm_lib.report.structure import length_section, list_section, tree_sections

_MOST_ROWS = 100_000
_MOST_CELLS = 10_000_000


@dataclass(frozen=True)
class _Subject:
    """All that the sections depend on. The rows name immutable files, so it is safe to remember them by."""

    model: Model
    predicates: tuple[str, ...]
    rows: Relation
    total: int
    weight: str

    def __hash__(self) -> int:
        return hash((self.model.predictor, self.rows))


def structure(project: Project, candidate: Candidate) -> list[Section]:
    """The drawn tree and the rules in words. Empty for a model that is neither."""
    subject = _subject(project, candidate)
    return list(_sections(subject)[0]) if subject else []


def description_length(project: Project, candidate: Candidate) -> Section | None:
    """For a tree or an induced rule list."""
    subject = _subject(project, candidate)
    return _sections(subject)[1] if subject else None


def fired_rules(project: Project, candidate: Candidate, rows: Rows) -> list[Section]:
    """For each of a few rows, the expert rules' verdict and its justification. Empty for other models."""
    model, predicates = project.modeling.model(candidate), candidate.result.learner.formulas
    if not isinstance(beliefs := model.predictor, Beliefs):
        return []
    features = rows.features
    scores = model.task.scores(model.margin(features))
    return [
        fired_section(beliefs, predicates, features[[n]], scores[[n]], model.task)
        for n in range(len(features))
    ]


def _subject(project: Project, candidate: Candidate) -> _Subject | None:
    learner, design = candidate.result.learner, candidate.design
    inner = learner.members[0] if isinstance(learner, Logged) else learner
    if not isinstance(inner, DecisionTree | RuleInduction | ExpertRules):
        return None
    model, rows = project.modeling.model(candidate), project.data.predictors(design)
    weight = row_weight(project.data.rows(design), design.settings)
    return _Subject(model, learner.formulas, rows, design.counts.training, weight)


@lru_cache(maxsize=16)
def _sections(subject: _Subject) -> tuple[list[Section], Section | None]:
    task, form = subject.model.task, _form(subject.model)
    seen, outcome, wording = _measured(subject)
    which = "all" if len(outcome) == subject.total else "a random"
    note = f"Measured on {which} {count(len(outcome), 'training row')}."
    if isinstance(form, Beliefs):
        return expert_sections(form, subject.predicates, seen, task, note), None
    scored = (
        f"“Actual” flatters a rule that was chosen on these rows; “Score” is what the model gives. {note}"
    )
    if isinstance(form, RuleList):
        root = list_segments(form, seen, wording)
        sections = [list_section(root, task, scored)]
    else:
        root = tree_segments(form, seen, wording)
        sections = tree_sections(root, task, scored)
    groups, classes = [outcome[leaf.group.rows] for leaf in root.leaves], len(task.classes)
    bits = described(groups, classes, shape_bits(form, seen.features))
    return sections, length_section(bits, described([outcome], classes), note)


def _form(model: Model) -> Node | RuleList | Beliefs:
    (family,) = families(model.predictor)
    if isinstance(family, Trees):
        return as_nodes(family.trees[0])
    assert isinstance(family, Multiway | RuleList | Beliefs)
    return family.root if isinstance(family, Multiway) else family


def _measured(subject: _Subject) -> tuple[Seen, np.ndarray, Wording]:
    model, sample = subject.model, Relation("sample", subject.rows.columns)
    most = min(_MOST_ROWS, _MOST_CELLS // len(model.recipe.origins))
    with connect() as db:
        db.run(f"CREATE TEMP TABLE sample AS FROM {subject.rows.sql} ORDER BY {DRAW}, {ROW} LIMIT {most}")
        outcome, weight = db.arrays(f"SELECT {OUTCOME}, ({subject.weight})::DOUBLE FROM sample")
        features = Rows.of(db, model, db.arrow(inputs_of(model, sample))).features
        wording = Wording.of(db, model, sample)
    scores = model.task.scores(model.margin(features))
    targets = np.eye(scores.shape[1])[outcome.astype(int)] if scores.ndim > 1 else outcome
    return Seen(features, targets, weight, scores), outcome, wording
