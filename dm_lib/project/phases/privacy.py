"""Keeping single people out of a chapter, whose readers may not see customer rows."""

import re
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from dm_lib.core.finding import Finding
from dm_lib.core.params import Settings, declared
from dm_lib.core.table import fold
from dm_lib.core.words import listing
from dm_lib.monitor.verdict import Verdict
from dm_lib.prepare.population import Population
from dm_lib.profile.kinds import name_words, names_a_person
from dm_lib.profile.summary import ColumnProfile, Profile
from dm_lib.project.project import Project

_MOST_LEVELS = 100
_PERSONAL_KINDS = ("identifier", "free text")
# The findings that count values and quote none. Any other, such as one added later, is taken to quote some.
_COUNTING = {"empty", "missing", "infinite", "identifier", "free-text", "duplicate-keys", "rule-unchecked"}


def private_columns(project: Project, *tables: str) -> frozenset[str]:
    """The columns whose values could single somebody out. Until a table is profiled, any might."""
    return frozenset(name for table in tables for name in _private(project, table))


def _private(project: Project, table: str) -> Iterable[str]:
    if not (profile := project.tables.profile(table)):
        return project.tables.table(table).names
    marked = {note.column for note in project.tables.annotations(table).notes if note.kind in _PERSONAL_KINDS}
    key = design.key if (design := project.data.design_of(table)) else None
    return (c.name for c in profile.columns if c.name in marked or c.name == key or _is_personal(c))


def _is_personal(column: ColumnProfile) -> bool:
    """Names, addresses and another table's keys may repeat, and so pass for categories."""
    if (
        column.kind in _PERSONAL_KINDS
        or names_a_person(column.name)
        or name_words(column.name)[-1:] == ["id"]
    ):
        return True
    return column.type == "text" and column.distinct > min(_MOST_LEVELS, column.present / 2)


def counts_only(profile: Profile, private: Collection[str]) -> Profile:
    """The profile with nothing but counts for its private columns."""

    def bare(c: ColumnProfile) -> ColumnProfile:
        return ColumnProfile(
            name=c.name, type=c.type, kind=c.kind, present=c.present, missing=c.missing, distinct=c.distinct
        )

    return replace(profile, columns=tuple(bare(c) if c.name in private else c for c in profile.columns))


def unquoted(findings: Iterable[Finding], private: Collection[str]) -> tuple[Finding, ...]:
    """The findings, of which those that would quote a private column's values only name their check."""

    def named(finding: Finding) -> Finding:
        check = finding.code.replace("-", " ")
        said = f"“{finding.column}” is flagged by the “{check}” check. The Data page shows the values."
        return replace(finding, message=said)

    return tuple(named(f) if f.column in private and f.code not in _COUNTING else f for f in findings)


def unquoted_verdict(verdict: Verdict, private: Collection[str]) -> Verdict:
    """The verdict on a broken feed quotes the new values of the columns that changed."""
    if names := sorted(name for name in private if f"“{name}” changed (" in verdict.sentence):
        return replace(
            verdict,
            sentence=f"The feed looks broken, in {listing(names)} at least. The Deployment page shows how.",
        )
    return verdict


def filter_text(project: Project, table: str, population: Population) -> str:
    """Words to follow “the rows”. A formula that reads a private column may quote its values."""
    private = private_columns(project, table).intersection(column.name for column in population.inputs)
    return f"that pass a test of {listing(sorted(private))}" if private else f"where {population.formula}"


def without_example(note: str) -> str:
    """A table step's note without the key that it gives as an example."""
    return re.sub(r", such as “.*”", "", note, flags=re.DOTALL)


def picks(settings: Settings, private: Collection[str]) -> bool:
    """Whether a field of these settings names a private column."""
    values = (getattr(settings, f.name) for f in declared(type(settings)) if f.param.pick)
    names = (name for value in values for name in (value if isinstance(value, tuple) else [value]) if name)
    return not set(map(fold, private)).isdisjoint(map(fold, names))


def compares(settings: Settings, private: Collection[str]) -> bool:
    """Whether a formula in these settings has both a private column and a value, as `id != 'C17'` does."""
    formulas = (fold(getattr(settings, f.name) or "") for f in declared(type(settings)) if f.param.formula)
    return any(
        re.search(r"['\"]|\b\d", formula) and re.search(rf"(?<!\w){re.escape(fold(name))}(?!\w)", formula)
        for formula in formulas
        for name in private
    )
