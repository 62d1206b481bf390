"""A model beside its sample of training rows. What is worked out from the two is remembered between clicks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from dm_lib.core.db import connect
from dm_lib.core.table import ROW, Relation
from dm_lib.explain.background import Background
from dm_lib.explain.dependence import Dependence, dependence
from dm_lib.explain.points import Line, card
from dm_lib.explain.reasons import Explained, Explainer
from dm_lib.explain.rows import Rows, inputs_of
from dm_lib.learn.split import row_weight
from dm_lib.model.model import Model
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project

_ROWS_SCORED = 5000
_TOP_ROWS = 10


@dataclass(frozen=True)
class Explaining:
    """Its files are immutable, so their names tell one from another."""

    model: Model = field(compare=False)
    model_file: str
    sample: Relation
    weight: str
    key: str | None

    @cached_property
    def background(self) -> Background:
        with connect() as db:
            return Background.of(db, self.model, self.sample, self.weight)

    @cached_property
    def average(self) -> np.ndarray:
        return np.asarray(
            self.model.task.scores(self.model.margin(self.background.rows.features)).mean(axis=0)
        )

    @cached_property
    def card(self) -> list[Line]:
        """For a scorecard only."""
        with connect() as db:
            return card(db, self.model, self.sample, self.background)


def explaining(project: Project, candidate: Candidate) -> Explaining:
    design, model = candidate.design, project.modeling.model(candidate)
    sample = project.data.sample(design)
    weight = row_weight(sample, design.settings)
    return _remembered(Explaining(model, candidate.result.model_file, sample, weight, design.key))


@lru_cache(maxsize=8)
def _remembered(source: Explaining) -> Explaining:
    return source


@lru_cache(maxsize=128)
def dependence_on(source: Explaining, name: str) -> Dependence:
    with connect() as db:
        return dependence(db, source.model, source.background, name)


def what_if(source: Explaining, about: str | None, values: Mapping[str, Any]) -> tuple[Rows, Explained]:
    """One typed row."""
    with connect() as db:
        row = Rows.typed(db, source.model, [values])
        return row, _explainer(source, about).rows(db, row)


@lru_cache(maxsize=16)
def top_rows(source: Explaining, about: str | None) -> tuple[list[Any], Explained]:
    """The highest-scoring rows of the sample, with their keys, or else their numbers in the table."""
    model, sample = source.model, source.sample
    with connect() as db:
        db.run(f"CREATE TEMP TABLE drawn AS FROM {sample.sql} ORDER BY hash({ROW}) LIMIT {_ROWS_SCORED}")
        rows = Rows.of(db, model, db.arrow(inputs_of(model, Relation("drawn", sample.columns))))
        scores = model.task.scores(model.margin(rows.features))
        ranked = scores if scores.ndim == 1 else scores[:, model.task.classes.index(str(about))]
        best = np.argsort(-ranked, kind="stable")[:_TOP_ROWS]
        keys = db.rows(f"SELECT {sample.column(source.key).sql if source.key else f'{ROW} + 1'} FROM drawn")
        found = _explainer(source, about).rows(db, Rows(rows.raw.take(best), rows.features[best]))
    return [keys[n][0] for n in best], found


@lru_cache(maxsize=16)
def _explainer(source: Explaining, about: str | None) -> Explainer:
    with connect() as db:
        return Explainer(db, source.model, source.background, about)
