"""Business understanding: the brief."""

from typing import Any

from msgspec.structs import replace

from dm_lib.plan.brief import Brief
from dm_lib.plan.templates import with_template
from dm_lib.store.catalog import Catalog


class Business:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @property
    def brief(self) -> Brief:
        latest = self._catalog.latest(Brief)
        return latest.body if latest else Brief()

    def update(self, **parts: Any) -> None:
        """Replace these parts of the brief, keeping whatever anyone has saved in the others."""
        with self._catalog.transaction() as records:
            records.append(replace(self.brief, **parts))

    def use_template(self, name: str) -> None:
        with self._catalog.transaction() as records:
            records.append(with_template(self.brief, name))
