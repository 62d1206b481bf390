"""Evaluation: a model's predictions, the policy that follows from them, and openings of the holdout."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from dm_lib.core.db import connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import Table
from dm_lib.core.words import percent
from dm_lib.evaluate.criteria import Check, check
from dm_lib.evaluate.economics import Economics
from dm_lib.evaluate.measures import MEASURES, leading
from dm_lib.evaluate.plans import rival_policy
from dm_lib.evaluate.policy import COARSE_TIE, Policy, policy_for
from dm_lib.evaluate.predictions import HOLDOUT, Predictions, matched, read_predictions
from dm_lib.evaluate.ranking import Ranking, ranking_of
from dm_lib.learn.split import HELD_OUT, row_weight, with_split
from dm_lib.model.model import Model
from dm_lib.project.business import Business
from dm_lib.project.modeling import Candidate, Modeling
from dm_lib.project.outside import Outside
from dm_lib.project.training import keep_scored
from dm_lib.store.catalog import Catalog, Entry
from dm_lib.store.evaluations import FixedDepth, OutsideScores, RuleScored
from dm_lib.store.records import Opening
from dm_lib.store.snapshots import Snapshots

Contender = Candidate | Entry[OutsideScores]


@dataclass(frozen=True)
class Lineup:
    """A model's predictions and then others', all on the same rows."""

    predictions: tuple[Predictions, ...]
    on_holdout: bool
    left_out: int
    """The model's rows that another has no score for."""


class Evaluation:
    def __init__(self, catalog: Catalog, files: Snapshots, business: Business, modeling: Modeling) -> None:
        self._catalog, self._files, self._business, self._modeling = catalog, files, business, modeling
        self.outside = Outside(catalog, files)

    @property
    def economics(self) -> Economics | None:
        return self._business.brief.economics

    def policy(self, candidate: Candidate) -> Policy:
        """The best policy under today's economics, chosen without the holdout; or the fixed depth."""
        fixed, validation = self._fixed(candidate), self._modeling.predictions(candidate)
        population = candidate.design.cases
        depth = fixed.body.depth if fixed else None
        return policy_for(validation, self.economics, population, depth, self._coarse_scores(candidate))

    def fix_depth(self, candidate: Candidate, depth: float | None) -> None:
        """Act on this share of each list, with any model of this target. None goes back to the best cut-off."""
        if depth is not None and not 0 <= depth <= 1:
            raise UserError(f"The depth cannot be {percent(depth)}. Give 0% to 100%.")
        self._catalog.add(FixedDepth(candidate.design.task.target, depth))

    def fixed_in_hindsight(self, candidate: Candidate) -> bool:
        """Whether the depth was fixed by somebody who could have seen the holdout's figures."""
        fixed, openings = self._fixed(candidate), self.openings(candidate)
        return bool(fixed and fixed.body.depth is not None and openings and openings[0].id < fixed.id)

    def evidence(self, candidate: Candidate) -> Predictions:
        """The holdout once it has been opened for this model; until then, validation."""
        if not (file := self._holdout_file(candidate)):
            return self._modeling.predictions(candidate)
        design = candidate.design
        return self._modeling.valued(design, read_predictions(self._files.path(file), design.task, HOLDOUT))

    def rows(self, candidate: Candidate, on_holdout: bool) -> Predictions:
        """The evidence, or validation even if the holdout is open."""
        return self.evidence(candidate) if on_holdout else self._modeling.predictions(candidate)

    def checks(self, candidate: Candidate) -> list[Check]:
        """Each success criterion, tested on the evidence."""
        policy, evidence = self.policy(candidate), self.evidence(candidate)
        return [check(criterion, policy, evidence) for criterion in self._business.brief.all_criteria]

    def contenders(self, candidate: Candidate) -> dict[str, Contender]:
        """All that the model can be compared with, by label: outside scores, the rule, then the best rivals."""
        # Outside scores go by position in the project's table, of which a renewal has other rows.
        outside = {} if candidate.renewal else self.outside.entries(candidate.design)
        rule = self._modeling.current_rule(candidate)
        code = leading(candidate.design.task)
        rivals = [each for each in self._modeling.rivals(candidate) if each.name != candidate.name]
        rivals.sort(key=lambda each: -MEASURES[code].merit(each.result.validation.get(code, 0)))
        known: dict[str, Contender] = {f"{name} (outside)": entry for name, entry in outside.items()}
        for other in [*filter(None, [rule]), *rivals]:
            taken = other.label in (candidate.label, *known)
            known[f"{other.label}, {other.name}" if taken else other.label] = other
        return known

    def lineup(self, candidate: Candidate, others: Sequence[Contender]) -> Lineup:
        """On the holdout if it has been opened for all of them, and otherwise on validation rows."""
        on_holdout = self.is_open(candidate) and all(self._admitted(other, candidate) for other in others)
        own = self.rows(candidate, on_holdout)
        everyone = matched(own, *(self._rows_beside(own, other, on_holdout) for other in others))
        return Lineup(everyone, on_holdout, len(own) - len(everyone[0]))

    def policy_beside(self, candidate: Candidate, other: Contender) -> Policy:
        """How another would be used, so that each is compared at a cut-off of its own."""
        if isinstance(other, Candidate) and not other.is_reference:
            return self.policy(other)
        policy, own = self.policy(candidate), self._modeling.predictions(candidate)
        depth = policy.depth(policy.ordered(own).ranking)
        final = self._coarse_scores(other) if isinstance(other, Candidate) else None
        return rival_policy(self._rows_beside(own, other, on_holdout=False), policy, depth, final)

    def beside_parent(self, candidate: Candidate) -> tuple[Predictions, ...]:
        """A renewed model's evidence, and its parent's predictions for the same rows."""
        assert candidate.renewal
        design, path = candidate.design, self._files.path(candidate.renewal.parent_file)
        parent = self._modeling.valued(design, read_predictions(path, design.task, "true"))
        return matched(self.evidence(candidate), parent)

    def is_open(self, candidate: Candidate) -> bool:
        return self._holdout_file(candidate) is not None

    def open_holdout(self, candidate: Candidate, progress: Progress = silent) -> Predictions:
        """Score the holdout with this model and the current rule, and put on record that its figures were seen."""
        self._catalog.actor.require_analyst("change the project")
        if not candidate.design.counts.holdout:
            raise UserError("No rows were held out. Set a holdout on the Data page, and train again.")
        file = self._holdout_file(candidate) or self._score_holdout(candidate, part(progress, 0, 0.8))
        made: list[Opening | RuleScored] = [Opening(candidate.name, file)]
        rule = self._modeling.current_rule(candidate)
        if rule and rule.name != candidate.name and not self.is_open(rule):
            made.append(RuleScored(rule.name, self._score_holdout(rule, part(progress, 0.8, 1))))
        with self._catalog.transaction() as records:
            records.extend(made)
        return self.evidence(candidate)

    def openings(self, candidate: Candidate) -> list[Entry[Opening]]:
        """The openings for any model of the same target. Each one makes the holdout a little less unseen.

        A renewal has a holdout of its own.
        """
        own = candidate.design.task.target, candidate.renewal
        names = {
            each.name for each in self._modeling.candidates if (each.design.task.target, each.renewal) == own
        }
        return [entry for entry in self._catalog.all(Opening) if entry.body.model in names]

    def _coarse_scores(self, candidate: Candidate) -> Ranking | None:
        """The final model's scores on a sample of the training rows, if many rows share one."""
        design, validation = candidate.design, self._modeling.predictions(candidate)
        # Validation shows which models cannot be coarse, and spares scoring with them.
        ties, folds = validation.ranking, design.settings.folds
        if len(ties.scores) > 0.9 * len(validation) or ties.largest_tie * folds < COARSE_TIE:
            return None
        sample = self._files.table(design.sample)
        found = _ranked_by(
            self._files.folder, candidate.result.model_file, sample, row_weight(sample, design.settings)
        )
        return found if found.largest_tie >= COARSE_TIE else None

    def _rows_beside(self, own: Predictions, other: Contender, on_holdout: bool) -> Predictions:
        return (
            self.rows(other, on_holdout)
            if isinstance(other, Candidate)
            else self.outside.beside(other.body, own)
        )

    def _admitted(self, other: Contender, candidate: Candidate) -> bool:
        """Outside scores need an opening after they came, or any model could try the holdout as an upload."""
        if isinstance(other, Candidate):
            return self.is_open(other)
        return any(e.id > other.id and e.body.model == candidate.name for e in self._catalog.all(Opening))

    def _fixed(self, candidate: Candidate) -> Entry[FixedDepth] | None:
        target = candidate.design.task.target
        return next((e for e in reversed(self._catalog.all(FixedDepth)) if e.body.target == target), None)

    def _holdout_file(self, candidate: Candidate) -> str | None:
        scored: list[Entry[Opening | RuleScored]] = [
            *self._catalog.all(Opening),
            *self._catalog.all(RuleScored),
        ]
        return next((e.body.predictions_file for e in scored if e.body.model == candidate.name), None)

    def _score_holdout(self, candidate: Candidate, progress: Progress) -> str:
        design = candidate.design
        rows = with_split(self._files.table(design.table), self._files.path(design.split_file)).where(
            HELD_OUT
        )
        with connect() as db:
            return keep_scored(db, self._files, design, rows, self._modeling.model(candidate), progress)


@lru_cache(maxsize=48)
def _ranked_by(folder: Path, model_file: str, rows: Table, weight: str) -> Ranking:
    """With no outcomes. `weight` is SQL over the rows."""
    model = Snapshots(folder).load(model_file, Model)
    with connect() as db:
        (weights,) = db.arrays(f"SELECT ({weight})::DOUBLE FROM {rows.sql}")
        scores = model.task.ranked(model.score(db, rows))
    known = ~np.isnan(scores)
    return ranking_of(scores[known], np.zeros(known.sum()), weights[known], amounts=not model.task.classes)
