"""What a model is asked to do. A task declares its target, its output and its leading metric."""

from typing import ClassVar

from msgspec import Struct

from dm_lib.core import sql
from dm_lib.core.db import Db
from dm_lib.core.errors import UserError
from dm_lib.core.table import Column, Relation
from dm_lib.core.truth import NO, YES, synonyms
from dm_lib.core.words import listing

_UNKNOWN = ("", "?", "-", "na", "n/a", "#n/a", "nan", "null", "unknown")
_MOST_SHOWN = 6


class TwoClasses(Struct, frozen=True, tag="two classes"):
    """Estimate the probability that `target` is `positive`."""

    output: ClassVar[str] = "score"
    metric: ClassVar[str] = "AUC"

    target: str
    positive: str
    negative: str

    def outcome(self, relation: Relation) -> str:
        """SQL that gives 1 for the positive class, 0 for the other, and NULL for anything else."""
        label = f"lower({_label(relation.column(self.target))})"
        yes, no = (", ".join(f"lower({sql.literal(word)})" for word in words) for words in self._spellings)
        return f"(CASE WHEN {label} IN ({yes}) THEN 1 WHEN {label} IN ({no}) THEN 0 END)::DOUBLE"

    @property
    def _spellings(self) -> list[tuple[str, ...]]:
        """If the classes are yes and no, then 1 and 0 or true and false name them too."""
        both = [synonyms(name) for name in (self.positive, self.negative)]
        return both if set(both) == {YES, NO} else [(self.positive,), (self.negative,)]


Task = TwoClasses


def two_classes(db: Db, relation: Relation, target: str, positive: str | None = None) -> TwoClasses:
    """The task for a target column. The positive class defaults to a word like “yes”, else the rarer one."""
    column = relation.column(target)
    classes = _classes(db, relation, column)
    if len(classes) > 2 and {synonyms(name) for name in classes} == {YES, NO}:  # such as Y beside yes
        classes = sorted({synonyms(name): name for name in reversed(classes)}.values(), key=classes.index)
    if len(classes) < 2:
        held = f"only “{classes[0]}”" if classes else "no values"
        raise UserError(f"“{column.name}” holds {held}. Choose a target that has both outcomes.")
    if len(classes) > 2:
        raise UserError(
            f"“{column.name}” holds more than two values, among them {listing(classes)}. "
            "Choose a yes/no column, or recode this one to two values."
        )
    if positive is None:
        chosen = [name for name in classes if name.lower() in YES] or classes[1:]
    else:
        wanted = positive.strip().lower().removesuffix(".0")
        chosen = [name for name in classes if name.lower() == wanted]
        chosen = chosen or [name for name in classes if name.lower() in synonyms(wanted)]
    if not chosen:
        raise UserError(f"“{column.name}” never holds “{positive}”. Choose {listing(classes, last='or')}.")
    classes.remove(chosen[0])
    return TwoClasses(column.name, chosen[0], classes[0])


def _classes(db: Db, relation: Relation, column: Column) -> list[str]:
    """The most frequent values first, each in its usual spelling. Marks for “not known” are no class."""
    rows = db.rows(f"""
        SELECT first(label ORDER BY n DESC, label) FROM (
            SELECT {_label(column)} AS label, count(*) AS n FROM {relation.sql} GROUP BY 1)
        WHERE lower(label) NOT IN ({", ".join(map(sql.literal, _UNKNOWN))})
        GROUP BY lower(label) ORDER BY sum(n) DESC, lower(label) LIMIT {_MOST_SHOWN}""")
    return [name for (name,) in rows]


def _label(column: Column) -> str:
    """The column as text, in which 1.0 and 1 are the same class."""
    text = f"trim({column.sql}::VARCHAR)"
    return f"(CASE WHEN ends_with({text}, '.0') THEN {text}[:-3] ELSE {text} END)"
