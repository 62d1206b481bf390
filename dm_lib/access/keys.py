"""Access keys, for a team with no sign-in provider. Only a key's hash is stored.

A key is 192 random bits, so a fast hash is enough, and guessing needs no limit.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import msgspec
from filelock import FileLock

from dm_lib.access.actor import Role
from dm_lib.core.errors import UserError, unknown
from dm_lib.core.files import replacing
from dm_lib.core.resources import home

_LONGEST_NAME = 80


class Key(msgspec.Struct, frozen=True):
    name: str
    role: Role
    made: date
    digest: str


def keys() -> list[Key]:
    try:
        return msgspec.json.decode(_file().read_bytes(), type=list[Key])
    except FileNotFoundError:
        return []
    except msgspec.DecodeError as error:
        raise UserError(f"“{_file()}” is damaged ({error}). Delete it, and make the keys again.") from None


def digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode()).hexdigest()


def holder(hashed: str) -> Key | None:
    """The key with this digest, unless it has been revoked."""
    return next((key for key in keys() if secrets.compare_digest(key.digest, hashed)), None)


def add(name: str, role: Role) -> str:
    """Make a key for a person, and return it. It cannot be had again."""
    name, secret = " ".join(name.split()), f"dm_{secrets.token_hex(24)}"
    if not (name and name.isprintable() and len(name) <= _LONGEST_NAME):
        raise UserError(f"Give the person’s name, in up to {_LONGEST_NAME} ordinary characters.")
    with _editing() as stored:
        if _named(name, stored):
            raise UserError(f"“{name}” already has a key. Revoke it first, or give another name.")
        stored.append(Key(name, role, date.today(), digest(secret)))
    return secret


def revoke(name: str) -> Key:
    with _editing() as stored:
        if not (key := _named(name, stored)):
            raise unknown("key for", name, [key.name for key in stored])
        stored.remove(key)
    return key


def _named(name: str, stored: list[Key]) -> Key | None:
    return next((key for key in stored if key.name.casefold().split() == name.casefold().split()), None)


def _file() -> Path:
    return home() / "access-keys.json"


@contextmanager
def _editing() -> Iterator[list[Key]]:
    home().mkdir(parents=True, exist_ok=True)
    with FileLock(_file().with_suffix(".lock")):
        stored = keys()
        yield stored
        with replacing(_file()) as draft:
            draft.touch(0o600)
            draft.write_bytes(msgspec.json.encode(stored))
