"""The population filter: who is eligible. It applies before the split, and again to every batch."""

from msgspec import Struct

from dm_lib.core.errors import UserError
from dm_lib.core.expr import Expr, reads
from dm_lib.core.formula.parser import condition, over
from dm_lib.core.table import Column, Relation


class Population(Struct, frozen=True):
    formula: str
    test: Expr
    inputs: tuple[Column, ...]

    def holds(self, rows: Relation) -> str:
        """SQL that is true for an eligible row, and false for any other, also where the test meets a gap."""
        return f"coalesce({over(rows, self.test)}, false)"


def population_of(formula: str, rows: Relation, target: str | None) -> Population | None:
    """None for an empty formula, which lets everyone in."""
    if not formula.strip():
        return None
    test = condition(formula, rows.columns)
    if target in reads(test):
        raise UserError(f"Who is eligible cannot depend on “{target}”, which new rows will not have.")
    return Population(formula.strip(), test, tuple(c for c in rows.columns if c.name in reads(test)))


def eligible(population: Population | None, rows: Relation) -> str:
    return population.holds(rows) if population else "true"
