"""The portable model file: JSON that holds a model, with a checksum, and nothing that can run."""

import hashlib
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, structs

from dm_lib import __version__
from dm_lib.core.errors import UserError
from dm_lib.core.words import count
from dm_lib.model.families.scaled import Kernel, Neighbours
from dm_lib.model.given import NO_HABITS, Habits
from dm_lib.model.model import Model
from dm_lib.model.predictor import families

SUFFIX = ".dmmodel"
FORMAT = 1
"""Raised whenever an earlier release would misread a new file. Every earlier format must still load."""

_KIND = "DM Workbench model"


class Content(Struct, frozen=True):
    model: Model
    habits: Habits


class _Envelope(Struct, frozen=True):
    """Every format keeps `kind` and `format`, so that any release can tell what it was given."""

    kind: str
    format: int
    release: str = ""
    sha256: str = ""
    content: Raw = Raw()


def to_file(model: Model, habits: Habits = NO_HABITS) -> bytes:
    """The file's bytes. Pass `project.portable.habits_of(…)`, or codes and ambiguous dates go unrecognised."""
    content = msgspec.json.encode(Content(structs.replace(model, exhibits=()), habits))
    return msgspec.json.encode(_Envelope(_KIND, FORMAT, __version__, _digest(content), Raw(content)))


def holds_rows(model: Model) -> str | None:
    """A warning for whoever exports a model from which training rows could be read back."""
    held = [
        (family.points if isinstance(family, Neighbours) else family.centres).shape[0]
        for family in families(model.predictor)
        if isinstance(family, Neighbours | Kernel)
    ]
    if not held:
        return None
    return (
        f"This model holds the prepared values of up to {count(max(held), 'training row')}, which anyone "
        "with the file can read. Guard it as you would the data."
    )


def is_model_file(path: Path) -> bool:
    with path.open("rb") as file:
        return _KIND.encode() in file.read(200)


def from_file(data: bytes, name: str) -> Content:
    """What the bytes hold, if they are as they were written. See `soundness` before running it."""
    if _KIND.encode() not in data[:200]:
        raise UserError(f"“{name}” is not a model file. Make one with “dm export --format model”.")
    try:
        envelope = msgspec.json.decode(data, type=_Envelope)
        if envelope.format > FORMAT:
            raise UserError(
                f"“{name}” has format {envelope.format}, and this release reads up to format {FORMAT}. "
                "Upgrade DM Workbench."
            )
        if _digest(envelope.content) != envelope.sha256:
            raise damaged(name, "its checksum does not match")
        return msgspec.json.decode(envelope.content, type=Content)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise damaged(name, error) from None


def damaged(name: str, cause: object) -> UserError:
    return UserError(f"“{name}” is damaged or was edited ({cause}). Copy or export it again.")


def _digest(content: bytes | Raw) -> str:
    return hashlib.sha256(content).hexdigest()
