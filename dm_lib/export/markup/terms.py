"""PMML expressions that treat a missing value as SQL does, and the derived fields that hold them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal

from dm_lib.export.markup.elements import Scalar, legible, tag, text

Type = Literal["double", "string", "boolean", "dateTime", "moment"]
"""A moment is a double that counts microseconds since 1970."""


@dataclass(frozen=True, eq=False)
class Term:
    """An element that gives a value. A term among its attributes stands for the name of a field that holds it."""

    type: Type
    gaps: bool
    """Whether the value may be missing."""
    element: str
    attributes: Mapping[str, Term | Scalar | None] = field(default_factory=dict)
    content: tuple[Term | str, ...] = ()
    value: Scalar | None = None
    """That of a constant."""

    def __add__(self, other: Given) -> Term:
        return _arithmetic("+", self, other)

    def __sub__(self, other: Given) -> Term:
        return _arithmetic("-", self, other)

    def __mul__(self, other: Given) -> Term:
        return _arithmetic("*", self, other)

    def __truediv__(self, other: Given) -> Term:
        return _arithmetic("/", self, other)

    def __lt__(self, other: Given) -> Term:
        return strict("lessThan", "boolean", self, other)

    def __le__(self, other: Given) -> Term:
        return strict("lessOrEqual", "boolean", self, other)

    def __gt__(self, other: Given) -> Term:
        return strict("greaterThan", "boolean", self, other)

    def __ge__(self, other: Given) -> Term:
        return strict("greaterOrEqual", "boolean", self, other)

    def equals(self, other: Given) -> Term:
        return strict("equal", "boolean", self, other)


Given = Term | Scalar | None


def term(given: Given) -> Term:
    if isinstance(given, Term):
        return given
    if given is None:
        return Term("double", True, "Constant", {"missing": True})
    kind = type_of(given)
    return Term(kind, False, "Constant", {"dataType": kind}, value=given)


def type_of(value: Scalar) -> Type:
    return "boolean" if isinstance(value, bool) else "string" if isinstance(value, str) else "double"


def ref(name: str, type: Type = "double", gaps: bool = True) -> Term:
    return Term(type, gaps, "FieldRef", {"field": name})


def shared(value: Term) -> Term:
    """The term in a field of its own, so that using it again neither repeats its text nor its work."""
    return value if value.element in ("Constant", "FieldRef", "DerivedField") else cast(value, value.type)


def cast(value: Term, type: Type) -> Term:
    """A field converts its value to its own type."""
    return Term(type, value.gaps, "DerivedField", content=(value,))


def apply(function: str, type: Type, *args: Given) -> Term:
    """A built-in function, of arguments that are never missing."""
    return Term(type, False, "Apply", {"function": function}, tuple(map(term, args)))


def strict(function: str, type: Type, *args: Given) -> Term:
    """A built-in function that is missing if an argument is. Evaluators differ on that, so it is spelled out."""
    values = [shared(each) if each.gaps else each for each in map(term, args)]
    return where_present(values, apply(function, type, *values))


def where_present(values: Iterable[Term], result: Given) -> Term:
    """The result, or a missing value if any of the values is one."""
    tests = [apply("isNotMissing", "boolean", value) for value in values if value.gaps]
    if not tests:
        return term(result)
    return when(tests[0] if len(tests) == 1 else apply("and", "boolean", *tests), result)


def missing(value: Term) -> Term:
    return apply("isMissing", "boolean", value) if value.gaps else term(False)


def holds(test: Term) -> Term:
    """False where the test is missing."""
    return coalesce(test, False)


def when(test: Term, then: Given, otherwise: Given = None) -> Term:
    """A missing test takes the `otherwise` branch."""
    branches = [term(then), term(otherwise)]
    kind: Type = next((each.type for each in branches if "missing" not in each.attributes), "double")
    chosen = apply("if", kind, holds(test), *branches[: 1 if otherwise is None else 2])
    return replace(chosen, gaps=any(each.gaps for each in branches))


def coalesce(value: Term, otherwise: Given) -> Term:
    if not value.gaps:
        return value
    value = shared(value)
    return replace(when(missing(value), otherwise, value), gaps=term(otherwise).gaps)


def total(terms: Iterable[Term]) -> Term:
    """Summed in halves, as the SQL is, so that the last digits agree too."""
    parts = list(terms)
    half = len(parts) // 2
    return total(parts[:half]) + total(parts[half:]) if half else parts[0]


def joined(*parts: Given) -> Term:
    return strict("concat", "string", *parts)


def any_of(*tests: Term) -> Term:
    """Of tests that are never missing."""
    return reduce(lambda a, b: apply("or", "boolean", a, b), tests)


def _arithmetic(function: str, a: Term, b: Given) -> Term:
    """The standard has these four pass a missing value on."""
    return replace(apply(function, "double", a, b), gaps=a.gaps or term(b).gaps)


class Names:
    """Hands out names that are unique in a document."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._counts = set(taken), dict[str, int]()

    def new(self, wanted: str) -> str:
        name = wanted = legible(wanted)
        while name in self._taken:
            self._counts[wanted] = self._counts.get(wanted, 1) + 1
            name = f"{wanted} ({self._counts[wanted]})"
        self._taken.add(name)
        return name


class Scope:
    """One model's view: the fields that it derives, and those that it reads from outside."""

    def __init__(self, names: Names) -> None:
        self._names, self._purpose = names, "term"
        self._named: dict[Term, str] = {}
        self._by_text: dict[tuple[str, Type], str] = {}
        self._derived: list[str] = []
        self._own: set[str] = set()
        self.read: dict[str, None] = {}

    def keep(self, value: Term, wanted: str) -> Term:
        """A reference to a field that holds the value. It and its working fields are named after `wanted`."""
        self._purpose = f"for {wanted}"
        return ref(self.name(value, wanted), value.type, value.gaps)

    def name(self, value: Term, wanted: str = "") -> str:
        """The name of a field that holds the value."""
        if value.element == "FieldRef":
            name = str(value.attributes["field"])
            self.read |= {} if name in self._own else {name: None}
            return name
        if value not in self._named:
            inner = value.content[0] if value.element == "DerivedField" else value
            self._named[value] = self._derive(self.write(inner), value.type, wanted or self._purpose)
        return self._named[value]

    def write(self, value: Term | str) -> str:
        if isinstance(value, str):
            return value
        if value.element in ("FieldRef", "DerivedField"):
            return tag("FieldRef", field=self.name(value))
        attributes = {k: self.name(v) if isinstance(v, Term) else v for k, v in value.attributes.items()}
        content = map(self.write, value.content) if value.value is None else [text(value.value)]
        return tag(value.element, *content, **attributes)

    @property
    def transformations(self) -> str:
        return tag("LocalTransformations", "\n".join(self._derived)) if self._derived else ""

    def _derive(self, expression: str, type: Type, wanted: str) -> str:
        if (expression, type) not in self._by_text:
            name = self._by_text[expression, type] = self._names.new(wanted)
            self._own.add(name)
            self._derived.append(tag("DerivedField", expression, name=name, **typed(type)))
        return self._by_text[expression, type]


def typed(type: str) -> dict[str, str]:
    """The attributes that declare a field."""
    optype = "categorical" if type in ("string", "boolean") else "continuous"
    return {"optype": optype, "dataType": "double" if type == "moment" else type}
