"""A recipe as a YAML file that people can read, edit and keep under version control."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from dm_lib.core.errors import UserError
from dm_lib.prepare.dataset import Dataset
from dm_lib.prepare.export import Layout
from dm_lib.prepare.registry import AnyStep

MAX_BYTES = 2_000_000
_NULL = re.compile("(null)?$")


class RecipeFile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Everything between the imported tables and a model's features."""

    format: Literal[1]
    tables: dict[str, Dataset] = msgspec.field(default_factory=dict)
    """Built tables, each after those that it reads. The steps apply to the last."""
    target: str | None = None
    task: Literal["classification", "regression"] | None = None
    positive: str | None = None
    key: str | None = None
    population: str | None = None
    steps: tuple[AnyStep, ...] = ()
    layout: Layout = Layout()

    @property
    def root(self) -> str | None:
        """The imported table that the last built one starts from."""
        name = next(reversed(self.tables), None)
        for built, dataset in reversed(self.tables.items()):
            name = dataset.base if built == name else name
        return name

    def encode(self) -> bytes:
        return msgspec.yaml.encode(self)

    @classmethod
    def decode(cls, content: bytes, name: str) -> "RecipeFile":
        if len(content) > MAX_BYTES:
            raise UserError(f"“{name}” is over {MAX_BYTES:,} bytes, so it is no recipe. Choose another file.")
        import yaml

        class Loader(yaml.SafeLoader):
            """Leaves the types to the settings, since YAML's own guess makes `on` true and `007` seven."""

            yaml_implicit_resolvers = {first: [("tag:yaml.org,2002:null", _NULL)] for first in ("n", "")}  # noqa: RUF012

        try:
            return msgspec.convert(yaml.load(content, Loader), cls, strict=False)
        except (yaml.YAMLError, msgspec.ValidationError, RecursionError, UserError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise UserError(
                f"“{name}” is not a valid recipe: {cause}. The manual’s Settings page lists what is allowed."
            ) from None

    @classmethod
    def read(cls, path: Path) -> "RecipeFile":
        with path.open("rb") as file:
            return cls.decode(file.read(MAX_BYTES + 1), path.name)
