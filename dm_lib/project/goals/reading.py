"""How a goal's first file is read, where the user has not said."""

import tempfile
from pathlib import Path

from msgspec.structs import replace

from dm_lib.core.errors import UserError
from dm_lib.ingest.findings import AS_BASKETS
from dm_lib.ingest.options import ReadOptions
from dm_lib.ingest.read import preview_file


def options_for(goal: str, path: Path, options: ReadOptions) -> ReadOptions:
    """Whoever looks for rules in a file that resembles baskets means it to be read as baskets."""
    return replace(options, baskets=options.baskets or (goal == "rules" and _holds_baskets(path, options)))


def _holds_baskets(path: Path, options: ReadOptions) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            findings = preview_file(path, Path(folder), options).report.findings
        except UserError as refusal:
            return AS_BASKETS in str(refusal)
    return any(finding.code == "baskets" for finding in findings)
