"""Business understanding: the brief."""

from typing import Any

from msgspec.structs import replace

from dm_lib.plan.brief import Brief
from dm_lib.plan.merge import merged
from dm_lib.plan.templates import with_template
from dm_lib.store.catalog import Catalog


class Business:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    @property
    def brief(self) -> Brief:
        latest = self._catalog.latest(Brief)
        return latest.body if latest else Brief()

    def update(self, seen: Brief | None = None, /, **parts: Any) -> None:
        """Save these parts, as edited from the brief that was `seen`. What others saved since then stays."""
        seen = seen or self.brief
        with self._catalog.transaction() as records:
            stored = self.brief
            changes = {
                name: merged(getattr(stored, name), getattr(seen, name), mine) for name, mine in parts.items()
            }
            records.append(replace(stored, **changes))

    def use_template(self, name: str) -> None:
        with self._catalog.transaction() as records:
            records.append(with_template(self.brief, name))
