"""Expert rules by bias-based reasoning: each adds belief and disbelief in a class."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.params import Param, Settings
from dm_lib.core.table import fold
from dm_lib.learn.examples import Examples
from dm_lib.learn.learner import Learned, Learner
from dm_lib.learn.tallies import rate_in
from dm_lib.model.families.rules import Beliefs, Evidence
from dm_lib.model.task import Kind

_MOST_RULES = 500


class ExpertRule(Settings, frozen=True):
    """With all four numbers empty, they are learned. Otherwise an empty one is 0."""

    predicate: Annotated[str, Param("Condition", "A formula, such as age < 30.", formula=True)] = ""
    about: Annotated[str, Param("Class", "Leave it empty to learn the numbers for every class.")] = ""
    belief: Annotated[float | None, Param("Belief", "Added if the condition holds.", 0, 1)] = None
    disbelief: Annotated[float | None, Param("Disbelief", "Added if the condition holds.", 0, 1)] = None
    else_belief: Annotated[float | None, Param("Belief if not", "Added if it fails.", 0, 1)] = None
    else_disbelief: Annotated[float | None, Param("Disbelief if not", "Added if it fails.", 0, 1)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.predicate.strip():
            raise UserError("A rule has no condition. Give it one, or delete its row.")
        if self.typed and not self.about:
            raise UserError(f"The numbers for “{self.predicate}” have no class. Choose one, or clear them.")

    @property
    def typed(self) -> tuple[float, ...]:
        numbers = (self.belief, self.disbelief, self.else_belief, self.else_disbelief)
        return () if set(numbers) == {None} else tuple(each or 0.0 for each in numbers)

    def concerns(self, classes: Sequence[str]) -> list[bool]:
        concerned = [fold(self.about) in ("", fold(name)) for name in classes]
        if not any(concerned):
            raise unknown("class", self.about, classes)
        return concerned


class ExpertRules(Learner, frozen=True, tag="expert"):
    title = "Expert rules"
    purpose = (
        "Weighs conditions that you write. Each adds belief or disbelief in a class, typed in or learned."
    )
    assumes = "The conditions are separate pieces of evidence. One that cannot be worked out adds nothing."
    suits = "Knowledge that the table is too small to show, and verdicts that must come with their reasons."
    shortcomings = "It knows only what its conditions ask, and counts overlapping ones twice."
    group = "Readable"
    tasks = ("two classes", "many classes")

    rules: tuple[ExpertRule, ...] = ()

    @property
    def label(self) -> str:
        typed = [bool(rule.typed) for rule in self.rules]
        return self.title + ("" if all(typed) else ", partly learned" if any(typed) else ", learned")

    @property
    def formulas(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(rule.predicate for rule in self.rules))

    @property
    def reads_recipe(self) -> bool:
        return False

    def check(self, kind: Kind, rows: int, features: int) -> None:
        super().check(kind, rows, features)
        if not self.rules:
            raise UserError("Expert rules need at least one rule. Write one.")
        if len(self.rules) > _MOST_RULES:
            raise UserError(f"There are {len(self.rules):,} expert rules. Keep at most {_MOST_RULES}.")

    def fit(self, examples: Examples) -> Learned:
        evidence = []
        for rule in self.rules:
            feature = self.formulas.index(rule.predicate)
            x = examples.features[:, feature]
            if rule.typed:
                numbers = np.array(rule.typed)[:, None]
            else:
                numbers = np.concatenate([_learned(examples, case) for case in (np.abs(x) > 0, x == 0)])
            by_class = (numbers * rule.concerns(examples.classes)).tolist()
            evidence.append(Evidence(feature, *map(tuple, by_class)))
        return Learned(Beliefs(tuple(evidence)))


def _learned(examples: Examples, case: np.ndarray) -> np.ndarray:
    """For each class, how far its rate in these rows has moved from the overall rate: towards 1, and towards 0."""
    found = rate_in(examples, np.flatnonzero(case)), examples.mean
    rate, overall = (x[0] if examples.many else np.append(1 - x, x) for x in found)
    return np.asarray(np.clip([(rate - overall) / (1 - overall), (overall - rate) / overall], 0, 1))
