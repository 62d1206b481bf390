"""What every report writer is given: chapters of sections."""

from collections.abc import Sequence
from dataclasses import dataclass

from dm_lib.report.section import Section, is_missing


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]


@dataclass(frozen=True)
class Document:
    """With `one_page`, it has no cover, contents or chapter titles, and fits one page or one slide."""

    title: str
    subtitle: str
    chapters: Sequence[Chapter]
    purpose: str = ""
    """What the project is for, which stands under the title."""
    one_page: bool = False

    @property
    def sections(self) -> list[Section]:
        return [section for chapter in self.chapters for section in chapter.sections]

    @property
    def incomplete(self) -> list[str]:
        """The titles of the sections that show a part as missing."""
        return [section.title for section in self.sections if any(map(is_missing, section.blocks))]
