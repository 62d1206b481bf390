"""The history's sentences."""

from collections.abc import Callable
from typing import Any

import msgspec

from dm_lib.project.project import Project
from dm_lib.store.catalog import Entry

TELLERS: dict[type[msgspec.Struct], Callable[[Project, Entry[Any]], str]] = {}
