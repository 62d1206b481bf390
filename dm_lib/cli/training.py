"""What `dm train` does, from a file to a selected model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from dm_lib.cli.terminal import emit, pairs, say, show_progress
from dm_lib.core.clock import deadline
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import part
from dm_lib.evaluate.measures import MEASURES, Ranked, Yardstick, leading, skill
from dm_lib.ingest.options import ReadOptions
from dm_lib.learn.automatic import usual_seconds
from dm_lib.learn.combinations import Chain, Logged, Stacking, Voting
from dm_lib.learn.registry import AnyLearner, set_up
from dm_lib.learn.split import SplitSettings
from dm_lib.model.targets import Aim
from dm_lib.model.task import Task
from dm_lib.prepare.recipe_file import RecipeFile
from dm_lib.project.data import Choice
from dm_lib.project.exchange import build_tables
from dm_lib.project.goals.registry import PREDICT
from dm_lib.project.modeling import Candidate
from dm_lib.project.project import Project
from dm_lib.project.sections.modeling import leaderboard, training_notes
from dm_lib.report.text import as_text

# The budget covers the whole command, and so also scoring the holdout and printing.
_CLOSING_SECONDS = 0.6
_SECONDS_A_ROW = 2e-5


@dataclass(frozen=True)
class Request:
    """The command's options, by name."""

    file: Path
    project: str
    target: str | None
    positive: str | None
    aim: Aim | None
    key: str | None
    exclude: tuple[str, ...]
    keep: tuple[str, ...]
    where: str | None
    recipe_path: Path | None
    fresh: dict[str, str]
    names: tuple[str, ...]
    seconds: float | None
    typed: tuple[str, ...]
    tune: bool
    log_scale: bool
    combine: str | None
    rank_by: str | None
    current_rule: str | None
    holdout: float
    closed: bool
    test: Path | None
    time: str | None
    latest: bool
    folds: int
    folds_in_order: bool
    weight: str | None
    seed: int
    as_json: bool
    reading: dict[str, Any]

    def carry_out(self) -> None:
        learners, stated, settings = self._learners(), self._stated(), self._settings()
        recipe = RecipeFile.read(self.recipe_path) if self.recipe_path else RecipeFile(format=1)
        if not (target := self.target or recipe.target):
            raise click.UsageError("Missing option '--target'.")
        project = Project.open(self.project, create=True)
        design = project.data.choose_target(
            self._choice(project, recipe, target, settings), part(show_progress, 0.15, 0.2)
        )
        project.goals.choose(PREDICT)
        project.preparation.adopt(self.exclude, self.keep, recipe if self.recipe_path else None)
        self._state(project, stated, design.body.task)
        budget = self.seconds or (None if learners else usual_seconds(design.body.counts.training))
        until = deadline(budget and budget - _CLOSING_SECONDS - design.body.counts.holdout * _SECONDS_A_ROW)
        self._report(project, project.modeling.train(learners, part(show_progress, 0.2, 1), self.tune, until))

    def _learners(self) -> list[AnyLearner]:
        """None stands for the automatic search."""
        if set(self.names) <= {"auto"}:
            if self.typed or self.tune or self.log_scale or self.combine:
                raise click.UsageError(
                    "--set, --tune, --log-scale and --combine need a technique. Give --learner."
                )
            return []
        if "auto" in self.names:
            raise click.UsageError("Give --learner auto on its own.")
        learners = set_up(self.names, {name: _value(text) for name, text in pairs(self.typed).items()})
        learners = [Logged((each,)) for each in learners] if self.log_scale else learners
        if not self.combine:
            return learners
        if len(learners) < 2 or (self.combine == "chain" and len(learners) > 2):
            raise click.UsageError(
                "A chain takes exactly two techniques, and a blend or a vote at least two."
            )
        kind = next(kind for kind in (Stacking, Voting, Chain) if kind.name() == self.combine)
        return [*learners, kind(tuple(learners))]

    def _stated(self) -> dict[str, object]:
        """What the options change in the project's brief."""
        stated: dict[str, object] = (
            {} if self.current_rule is None else {"current_rule": self.current_rule.strip()}
        )
        if self.rank_by:
            known = {name.lower().replace("²", "2"): name for name in get_args(Ranked)}
            if not (name := known.get(self.rank_by.lower().replace("²", "2"))):
                raise unknown("measure", self.rank_by, known.values())
            stated["yardstick"] = Yardstick(name)
        return stated

    def _state(self, project: Project, stated: dict[str, object], task: Task) -> None:
        if self.current_rule:
            project.modeling.check_rule(self.current_rule)
        wanted = stated.get("yardstick")
        if isinstance(wanted, Yardstick) and not wanted.named(task, project.business.brief.economics, 1):
            remedy = (
                "State the economics with “dm economics”."
                if wanted.measure == "Profit"
                else "Choose another."
            )
            raise UserError(f"These models cannot be ranked by {wanted.measure}. {remedy}")
        if stated:
            project.business.update(**stated)

    def _settings(self) -> SplitSettings:
        return SplitSettings(
            self.holdout,
            "the latest" if self.latest else "at random",
            self.time,
            self.folds,
            self.seed,
            validation="in time order" if self.folds_in_order else "stratified",
            weight=self.weight,
        )

    def _choice(self, project: Project, recipe: RecipeFile, target: str, settings: SplitSettings) -> Choice:
        options, tables = ReadOptions(**self.reading), project.tables
        if str(self.file) in tables.sources and not self.file.exists():
            imported = tables.source(str(self.file))
        else:
            imported = tables.import_file(self.file, recipe.root, options, part(show_progress, 0, 0.1))
        name = build_tables(project, recipe, self.fresh) or imported.body.name
        if self.test:
            settings = msgspec.structs.replace(
                settings, test_table=tables.import_file(self.test, f"{name}_test", options).body.name
            )
        same = target == recipe.target
        positive = self.positive or (recipe.positive if same else None)
        aim = self.aim or (recipe.task if same else None)
        population = (recipe.population or "") if self.where is None else self.where
        return project.data.completed(
            Choice(name, target, positive, self.key or recipe.key, settings, population, aim), self.keep
        )

    def _report(self, project: Project, best: Candidate) -> None:
        task, result = best.design.task, best.result
        code, opens = leading(task), best.design.counts.holdout and not self.closed
        tested = skill(project.evaluation.open_holdout(best)) if opens else None
        for note in training_notes(project, best):
            say(note)
        document = {
            "model": best.name,
            "task": task.kind,
            "metric": task.metric,
            "validation": result.validation[code],
            "holdout": tested and tested[code],
            "later": result.later and result.later[code],
            "positive": task.positive,
            "inputs": result.inputs,
            "models": {each.name: each.result.validation[code] for each in project.modeling.rivals(best)},
            "remarks": project.modeling.remarks(best),
        }
        measure = MEASURES[code]
        verdict = (
            f"Selected {best.name}: {measure.noun} {measure.spell(result.validation[code])} on validation"
        )
        verdict += f" and {measure.spell(tested[code])} on the holdout." if tested else "."
        emit(
            self.as_json,
            document,
            "" if self.as_json else f"{as_text(leaderboard(project, best, names=True))}\n\n{verdict}",
        )


def _value(text: str) -> object:
    """A list, such as that of expert rules, is typed as JSON. Anything else is left to its setting's type."""
    try:
        return msgspec.json.decode(text) if text.startswith("[") else text or None
    except msgspec.DecodeError as error:
        raise UserError(f"“{text}” is not a list in JSON ({error}). Correct it.") from None
