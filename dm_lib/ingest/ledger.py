"""The account of where each line of a file went."""

from collections import Counter
from collections.abc import Iterable, Iterator

from dm_lib.ingest.records import Record
from dm_lib.ingest.report import LineCount, Reason, SetAside

_LISTED = 1_000  # for each reason; the count of lines goes on


class Ledger:
    def __init__(self) -> None:
        self.reasons: Counter[Reason] = Counter()
        self.data_lines = 0
        self._aside: list[SetAside] = []
        self._aside_lines = 0

    def set_aside(self, record: Record, reason: Reason) -> None:
        self._aside_lines += record.end - record.line + 1
        last = self._aside[-1] if self._aside else None
        if last and last.reason == reason == "empty" and last.last_line + 1 == record.line:
            self._aside[-1] = SetAside(last.first_line, record.end, reason)
            return
        self.reasons[reason] += 1
        if self.reasons[reason] <= _LISTED:
            text = " | ".join(cell.strip() for cell in record.cells if cell.strip())
            self._aside.append(SetAside(record.line, record.end, reason, text[:300]))

    def not_empty(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if any(map(str.strip, record.cells)):
                yield record
            else:
                self.set_aside(record, "empty")

    def account(self, names: Record | None, unread: int = 0) -> tuple[tuple[SetAside, ...], LineCount]:
        """What was set aside, and the count of lines, with `unread` more of data."""
        header = names.end - names.line + 1 if names else 0
        data, aside = self.data_lines + unread, self._aside_lines
        listed = tuple(sorted(self._aside, key=lambda item: item.first_line))
        return listed, LineCount(total=header + data + aside, header=header, data=data, set_aside=aside)
