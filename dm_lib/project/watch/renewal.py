"""Retraining or recalibrating the champion. Either gives a challenger, recorded whole or not at all."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace as changed
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from dm_lib.core.db import Db, connect
from dm_lib.core.errors import UserError
from dm_lib.core.progress import Progress, part, silent
from dm_lib.core.table import FOLD, OUTCOME, ROW
from dm_lib.core.words import listing, number, percent
from dm_lib.evaluate.measures import skill
from dm_lib.evaluate.predictions import HOLDOUT, read_predictions
from dm_lib.evaluate.ranking import USEFUL_AUC
from dm_lib.learn.finish import Trained
from dm_lib.learn.recalibration import corrected
from dm_lib.learn.split import HELD_OUT, TRAINING, make_split, row_weight
from dm_lib.learn.train import Order, train
from dm_lib.model.model import Model
from dm_lib.prepare.step import Step
from dm_lib.prepare.steps.exclude import Exclude
from dm_lib.prepare.suggest import suggest
from dm_lib.project.intake import Delivery
from dm_lib.project.lines import Version
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.training import keep_inputs, keep_model, keep_predictions, keep_scored, keep_trained
from dm_lib.project.watch.renewal_plans import Plan, Planner, fresh_batches
from dm_lib.project.watch.renewal_rows import Role
from dm_lib.store.catalog import Entry
from dm_lib.store.evaluations import RuleScored
from dm_lib.store.records import Deployment, How, Opening, Remarks, Result, Run, Selection
from dm_lib.store.renewals import Renewal

Scored = tuple[Result, str | None]
"""A model, and the file of its holdout predictions."""


def retrain(
    project: Project, delivery: Delivery | None = None, recent: int | None = None, progress: Progress = silent
) -> Version:
    """Refit the champion's recipe and learner on the delivered rows, or else on its table and the batches.

    `recent` takes only so many batches, without the old table.
    """
    champion = _champion(project)
    if not (delivery or recent or fresh_batches(project)) and project.data.newer(champion.design):
        delivery = Delivery(None, table=champion.design.name)
    with connect() as db, project.files.scratch() as folder:
        progress(0, "Gathering the rows")
        planner = Planner(project, db, folder)
        plan = (
            planner.from_table(delivery, part(progress, 0, 0.1)) if delivery else planner.from_batches(recent)
        )
        design = _design(project, db, plan, "retrained", folder, part(progress, 0.1, 0.2))
        design = _admitting(project, champion, design)
        trained, modeling = list[Trained](), project.modeling
        order = Order([champion.result.learner.reopened()], modeling.references)
        lesson = modeling.lesson(design, design.refitted(champion.recipe))
        notes = train(db, lesson, order, trained.append, part(progress, 0.2, 0.8))
        trained.sort(key=lambda each: each.learner.group == "References")
        progress(0.8, "Scoring the holdout")
        inputs = keep_inputs(db, project.files, champion.recipe, trained[0])
        (result, holdout), *references = (_scored(project, db, design, each) for each in trained)
    why = f"It has the settings of {champion.label}. {design.account}"
    result = replace(result, why=why, renewed="retrained")
    return _record(project, design, inputs, [(result, holdout), *references], notes, part(progress, 0.85, 1))


def recalibrate(project: Project, recent: int | None = None, progress: Progress = silent) -> Version:
    """Keep the champion's ranking, and fit its scores to the latest outcomes, or to those of `recent` batches."""
    champion, files, start = _champion(project), project.files, time.process_time()
    with connect() as db, files.scratch() as folder:
        progress(0, "Gathering the rows")
        plan = Planner(project, db, folder).recalibration(recent)
        design = _design(project, db, plan, "recalibrated", folder, part(progress, 0.1, 0.4))
        progress(0.4, "Fitting the calibration")
        rows, model = project.data.rows(design).where(TRAINING), project.modeling.model(champion)
        positions, outcome, weight, fold = db.arrays(
            f"SELECT {ROW}, {OUTCOME}, ({row_weight(rows, design.settings)})::DOUBLE, {FOLD} FROM {rows.sql}"
        )
        before = read_predictions(files.path(design.parent_file), design.task, "true")
        found = corrected(model, before.scores, outcome, weight, fold, scale=True)
        if found.flat or (len(design.task.classes) == 2 and before.ranking.auc < USEFUL_AUC):
            raise UserError(
                "The champion no longer ranks recent rows, which no calibration can mend. Retrain it."
            )
        predictions = keep_predictions(db, files, design, rows, positions, found.scores)
    spell = percent if design.task.classes else number
    said, seen = (spell(np.average(x, weights=weight)) for x in (before.ranked, before.hits))
    design = replace(
        design, account=f"{design.account} The champion expected {said} there, and it came to {seen}."
    )
    result = replace(
        keep_model(files, design, champion.result.learner, found.model, predictions, found.crossed),
        name="recalibrated",
        why=f"It is {champion.label} with a new calibration. {design.account}",
        seconds=project.modeling.fitted(champion).result.seconds + time.process_time() - start,
        renewed="recalibrated",
    )
    return _record(
        project, design, champion.run.body.reference_file, [(result, None)], [], part(progress, 0.6, 1)
    )


def waiting(project: Project) -> Version | None:
    """The latest challenger that renews today's champion."""
    champion = project.deployments.scorer.name
    for version in reversed(project.deployments.line.challengers):
        model = project.modeling.candidate(version.body.model)
        if model.renewal and model.result.renewed and model.renewal.parent == champion:
            return version
    return None


def _champion(project: Project) -> Candidate:
    project.actor.require_analyst("change the project")
    champion = project.modeling.candidate(project.deployments.require_live().body.model)
    project.deployments.refuse_late(champion)
    return champion


def _design(project: Project, db: Db, plan: Plan, how: How, folder: Path, progress: Progress) -> Renewal:
    """The plan's rows, split and studied, with the champion's scores beside them."""
    champion, files = project.deployments.scorer, project.files
    old, table = champion.design, plan.pool.arranged(db, plan.roles, folder / "rows.parquet")
    learned, judged, waits, held = (int((plan.roles == role).sum()) for role in list(Role)[1:])
    if plan.batches:
        _refuse_repeat(project, how, plan.batches, table.rows, " ".join(plan.sentences))
    timed = bool(old.settings.time and table.find(old.settings.time))
    settings = replace(
        old.settings,
        holdout=min(0.5, held / table.rows),
        pick="the latest" if plan.levelled or old.settings.by_time else "at random",
        time=old.settings.time if timed else None,
        window=old.settings.window * timed,
        validation="stratified",
        test_table=None,
    )
    split = folder / "split.parquet"
    counts = make_split(
        db, table, old.task, old.key, old.population, settings, split, table.rows - held, waits
    )
    stored = files.keep_table("designs", table)
    design = Renewal(
        source=plan.source,
        name=old.name,
        table=stored,
        task=old.task,
        key=old.key,
        population=old.population,
        settings=settings,
        counts=replace(counts, shared_keys=0, shared_rows=0),  # customers come back from month to month
        split_file=files.keep("designs", split),
        profile_file="",
        study_file="",
        sample=stored,
        how=how,
        parent=champion.name,
        parent_cases=old.cases,
        parent_file="",
        judged=(learned, learned + judged),
        levelled=plan.levelled,
        batches=plan.batches,
        admitted=champion.renewal.admitted if champion.renewal else (),
        account=" ".join(plan.sentences),
    )
    newest = f"{ROW} >= {learned} AND {TRAINING}"
    rows = project.data.rows(design).where(HELD_OUT if held else newest)
    parent_file = keep_scored(db, files, design, rows, project.modeling.model(champion))
    return project.data.studied(db, replace(design, parent_file=parent_file), progress, newest)


def _admitting(project: Project, champion: Candidate, design: Renewal) -> Renewal:
    """A column that was left out for never varying comes back once it varies, unless it leaks."""
    first = project.modeling.original(champion).design
    then, now = (project.data.training_profile(each).columns for each in (first, design))
    constant = _excluded(suggest([c for c in then if c.distinct + bool(c.missing) < 2], (), ()))
    unsuited = _excluded(suggest(now, project.data.study(design).leaks, ()))
    own = _excluded(champion.recipe.steps)
    # The same reason shows that it was the suggestion, and not the analyst, that left it out.
    suited = (column.name for column in now if column.name not in unsuited)
    names = [name for name in suited if name in constant and own.get(name) == constant[name]]
    said = f" Left out at first for never varying, and now needed: {listing(names)}." * bool(names)
    return replace(design, admitted=(*design.admitted, *names), account=design.account + said)


def _excluded(steps: Sequence[Step]) -> dict[str, set[str]]:
    """The reasons for which each column is left out."""
    reasons = defaultdict[str, set[str]](set)
    for step in steps:
        for name in step.columns if isinstance(step, Exclude) and step.enabled else ():
            reasons[name].add(step.reason)
    return reasons


def _refuse_repeat(project: Project, how: How, batches: tuple[int, ...], rows: int, account: str) -> None:
    line = project.deployments.line
    for version in [*line.challengers, *line.reigns[-1:]]:
        made = project.modeling.candidate(version.body.model).renewal
        if (
            made
            and (made.how, made.batches, made.table.rows) == (how, batches, rows)
            and account in made.account
        ):
            raise UserError(
                f"Version {line.number(version)} was {how} on these very rows. Use that, or load newer outcomes first."
            )


def _scored(project: Project, db: Db, design: Renewal, trained: Trained) -> Scored:
    result, files = keep_trained(db, project.files, design, trained), project.files
    if not design.counts.holdout:
        return result, None
    rows = project.data.rows(design).where(HELD_OUT)
    file = keep_scored(db, files, design, rows, files.load(result.model_file, Model))
    later = (
        skill(read_predictions(files.path(file), design.task, HOLDOUT)) if design.settings.by_time else None
    )
    return replace(result, later=later), file


def _record(
    project: Project, design: Renewal, inputs: str, models: list[Scored], notes: list[str], progress: Progress
) -> Version:
    """The first of the models is the challenger, and any others are references."""
    catalog, champion = project.catalog, project.modeling.candidate(design.parent)
    progress(0, "Freezing the reference")
    run = Run(design=0, recipe=champion.run.body.recipe, reference_file=inputs)
    unrecorded = Entry(0, datetime.now(UTC), project.actor.name, run)
    draft = changed(champion, run=unrecorded, result=models[0][0], design=design)
    challenger = project.deployments.challenge(draft)
    with catalog.transaction() as records:
        if project.deployments.scorer.name != design.parent:
            raise UserError("Somebody has just changed the champion. Look at it, then decide again.")
        first, number = len(catalog.outline()) + 1, len(catalog.all(Run)) + 1
        results = [replace(result, run=first + 1, name=f"{result.name}-{number}") for result, _ in models]
        records += [design, replace(run, design=first), *results, Remarks(first + 1, tuple(notes))]
        records += _openings(results, [holdout for _, holdout in models])
        records += [Selection(results[0].name), replace(challenger, model=results[0].name)]
    version = catalog.all(Deployment)[-1]
    project.monitoring.shadow(part(progress, 0.2, 1))
    return version


def _openings(results: list[Result], holdouts: list[str | None]) -> list[Struct]:
    """The promise rests on the holdout, and nothing is chosen by it, so it is opened at once."""
    return [
        (Opening if result.renewed else RuleScored)(result.name, file)
        for result, file in zip(results, holdouts, strict=True)
        if file and (result.renewed or result.learner.formulas)
    ]
