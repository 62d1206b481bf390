"""Taking a file out of its gzip or zip wrapping."""

import gzip
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from dm_lib.core.errors import UserError, unknown
from dm_lib.core.progress import Progress
from dm_lib.ingest.limits import MAX_PACKING_RATIO, MAX_UNPACKED_BYTES, MAX_WHOLE_BYTES, too_large

_BLOCK = 1 << 20
_PREVIEW_BYTES = 8 * _BLOCK
_BY_LINE = ("", "csv", "tsv", "txt", "dat", "jsonl", "ndjson")


@dataclass(frozen=True)
class Unpacked:
    """A plain file, and the name that tells its format. `members` are the choices in an archive."""

    path: Path
    name: str
    members: tuple[str, ...] = ()

    @property
    def suffix(self) -> str:
        return _suffix(self.name)


def unpack(
    path: Path, folder: Path, member: str | None, known: tuple[str, ...], progress: Progress, preview: bool
) -> Unpacked:
    """The file itself, or the one that it holds. Of an archive, the first with a `known` suffix."""
    with path.open("rb") as packed:
        magic, size = packed.read(4), path.stat().st_size
        packed.seek(0)
        limit = min(MAX_UNPACKED_BYTES, max(MAX_WHOLE_BYTES, MAX_PACKING_RATIO * size))

        def extract(stream: IO[bytes] | gzip.GzipFile, name: str, members: tuple[str, ...] = ()) -> Unpacked:
            target, cut = folder / "unpacked", False
            with stream, target.open("wb") as file:
                while not cut and (block := stream.read(_BLOCK)):
                    progress(packed.tell() / size, "Unpacking the file")
                    cut = preview and _suffix(name) in _BY_LINE and file.tell() >= _PREVIEW_BYTES
                    file.write(block)
                    _check(file.tell(), limit)
            return Unpacked(target, name, members)

        if magic.startswith(b"\x1f\x8b"):
            return extract(
                gzip.GzipFile(fileobj=packed), path.stem if _suffix(path.name) == "gz" else path.name
            )
        if magic in (b"PK\3\4", b"PK\5\6"):
            with zipfile.ZipFile(packed) as archive:
                if not {"[Content_Types].xml", "mimetype"}.intersection(archive.namelist()):
                    members = _members(archive, known)
                    chosen = archive.getinfo(_choose(members, member))
                    _check(chosen.file_size, limit)
                    if chosen.flag_bits & 1:
                        raise UserError("The archive has a password. Unpack it, and import the file inside.")
                    return extract(archive.open(chosen), chosen.filename, members)
    return Unpacked(path, path.name)


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower().removeprefix(".")


def _check(size: int, limit: int) -> None:
    if size > limit:
        raise too_large("Unpacked, the file", limit, "Unpack it yourself, and import the file inside.")


def _members(archive: zipfile.ZipFile, known: tuple[str, ...]) -> tuple[str, ...]:
    """The files that may hold tables, largest first, so that a read-me does not come before the data."""
    files = sorted(
        archive.infolist(), key=lambda member: (_suffix(member.filename) == "txt", -member.file_size)
    )
    shown = (file.filename for file in files if not PurePosixPath(file.filename).name.startswith("."))
    return tuple(name for name in shown if _suffix(name) in known and _suffix(name) not in ("gz", "zip"))


def _choose(members: tuple[str, ...], wanted: str | None) -> str:
    if not members:
        raise UserError("The archive holds no file that can be imported. Add a CSV, Excel or Parquet file.")
    if wanted is None or len(members) == 1:
        return members[0]
    if wanted not in members:
        raise unknown("file in the archive called", wanted, members)
    return wanted
