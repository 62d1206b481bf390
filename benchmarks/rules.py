"""One fit of each readable technique on generated customers, and the drawing of its model."""

import sys
import tempfile
import time

import numpy as np
from timing import customers

from dm_lib.core.db import connect
from dm_lib.core.table import DRAW, OUTCOME
from dm_lib.learn.examples import Examples, Feature
from dm_lib.learn.learners.induction import RuleInduction
from dm_lib.learn.learners.tree import DecisionTree
from dm_lib.model.model import matrices
from dm_lib.project.data import Choice
from dm_lib.project.project import Project
from dm_lib.project.sections.structure import structure


def seconds(work, *given):
    start, used = time.perf_counter(), time.process_time()
    work(*given)
    return f"{time.perf_counter() - start:5.2f} s ({time.process_time() - used:.2f} CPU)"


def examples_of(project, candidate):
    recipe, rows = project.modeling.model(candidate).recipe, project.data.predictors(candidate.design)
    with connect() as db:
        features = np.concatenate([*matrices(db, recipe.apply(rows))])
        outcome, draw = db.arrays(f"SELECT {OUTCOME}, {DRAW} FROM {rows.sql}")
    columns = tuple(Feature(*each) for each in recipe.origins.items())
    return Examples(features, outcome, np.ones(len(draw)), draw, columns, candidate.design.task.classes, 1)


with tempfile.TemporaryDirectory() as folder:
    project = Project.open(f"{folder}/project", create=True)
    project.tables.import_file(customers(int(sys.argv[1]) if sys.argv[1:] else 125_000), "customers")
    project.tables.describe("customers")
    project.data.choose_target(
        project.data.completed(Choice("customers", project.data.likely_target("customers")))
    )
    project.preparation.adopt()
    project.modeling.train((DecisionTree(), DecisionTree(method="CHAID"), RuleInduction()))
    for candidate in project.modeling.candidates:
        learner, rows = candidate.result.learner, examples_of(project, candidate)
        print(f"{learner.label:15} {rows.features.shape} fit {seconds(learner.fit, rows)}", end=", ")
        print(
            f"draw {seconds(structure, project, candidate)}, again {seconds(structure, project, candidate)}"
        )
