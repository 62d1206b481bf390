"""Writing a document in the format that a file's suffix names."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from dm_lib.core.errors import UserError
from dm_lib.core.files import replacing
from dm_lib.core.words import listing
from dm_lib.report.document import Document


@dataclass(frozen=True)
class Format:
    """`module` is what it needs of the `reports` extra, and `package` is what provides that."""

    name: str
    module: str = ""
    package: str = ""

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be written here, if so."""
        if self.module and not find_spec(self.module):
            return f"{self.name} reports need one more package: pip install {self.package}"
        return None


FORMATS = {
    ".html": Format("HTML"),
    ".pdf": Format("PDF", "typst", "typst"),
    ".pptx": Format("PowerPoint", "pptx", "python-pptx"),
    ".xlsx": Format("Excel"),
}


def checked_suffix(out: Path) -> str:
    """The key in `FORMATS`. Refuses, before any work is done, a path that could not be written."""
    suffix = ".html" if out.suffix.lower() == ".htm" else out.suffix.lower()
    if suffix not in FORMATS:
        raise UserError(f"The format of “{out.name}” is unknown. End its name in {listing(FORMATS, 'or')}.")
    if out.is_dir() or not out.parent.is_dir():
        raise UserError(f"“{out}” cannot be written. Name a file in a folder that exists.")
    if obstacle := FORMATS[suffix].obstacle:
        raise UserError(obstacle)
    return suffix


def write_report(document: Document, out: Path) -> None:
    """Write all of the file or none of it. Each writer is imported only when it is wanted."""
    match checked_suffix(out):
        case ".pdf":
            from dm_lib.report.pdf import write_pdf as write
        case ".pptx":
            from dm_lib.report.slides.draw import write_slides as write
        case ".xlsx":
            from dm_lib.report.excel import write_excel as write
        case _:
            from dm_lib.report.html import write_html as write
    with replacing(out) as draft:
        write(document, draft)
