"""The collection report: what was loaded, how it was read, and where every line went."""

from collections.abc import Mapping

from dm_lib.core.words import count, listing, series
from dm_lib.ingest.report import BUILT, CollectionReport, SetAside
from dm_lib.report.section import Answer, Block, Findings, Grid, Heading, Section, Text

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars", " ": "spaces"}


def reading_text(report: CollectionReport) -> str:
    """What was understood about the source, in a sentence."""
    options = report.options
    how = [
        f"sheet “{options.sheet}”" if options.sheet else "",
        f"encoded in {options.encoding}" if options.encoding else "",
        f"split by {_SEPARATORS.get(options.separator, f'“{options.separator}”')}"
        if options.separator
        else "",
        {None: "", 0: "with no header"}.get(options.header_line, f"with names on line {options.header_line}"),
    ]
    size = f"{count(report.rows, 'row')} and {count(len(report.columns), 'column')}"
    read = ", ".join(filter(None, [f"{report.format}", *how]))
    if report.format == BUILT:
        return f"Built from {report.source} on the Preparation page: {size}."
    if report.partial:
        return f"A preview of “{report.source}” ({read}), from its first {size}. Importing reads it all."
    return f"“{report.source}” gives {size} ({read})."


def collection_section(report: CollectionReport) -> Section:
    blocks: list[Block] = [Text(reading_text(report))]
    if (lines := report.lines) and not report.partial:
        where = series(
            [f"{lines.header:,} of header", f"{lines.data:,} of data", f"{lines.set_aside:,} set aside"]
        )
        blocks.append(Text(f"All {count(lines.total, 'line')} are accounted for: {where}.", quiet=True))
    if report.empty_columns:
        positions = series(map(str, report.empty_columns))
        blocks.append(Text(f"Columns with neither name nor values were set aside: {positions}.", quiet=True))
    if report.findings:
        blocks.append(Findings(report.findings))
    if report.set_aside:
        rows = [(_lines(item), item.reason.capitalize(), item.text) for item in report.set_aside]
        blocks.append(Grid([Heading("Lines"), Heading("Reason"), Heading("Text")], rows, "Set aside"))
    return Section("Collection report", blocks)


def sources_section(reports: Mapping[str, CollectionReport]) -> Section:
    """Each imported table, by name. It counts the lines that were set aside, and quotes none."""
    rows = [
        (name, _origin(r), r.format, r.rows, len(r.columns), r.lines.set_aside if r.lines else None)
        for name, r in reports.items()
    ]
    headings = [Heading("Table"), Heading("Source"), Heading("Format"), Heading("Rows", "integer")]
    headings += [Heading("Columns", "integer"), Heading("Lines set aside", "integer")]
    total = count(sum(report.rows for report in reports.values()), "row")
    answer = Answer(f"{count(len(reports), 'table was', 'tables were')} loaded, with {total} in all.")
    blocks: list[Block] = [answer, Grid(headings, rows)]
    if findings := [finding for report in reports.values() for finding in report.findings]:
        blocks.append(Findings(findings))
    return Section("Collect initial data", blocks)


def _origin(report: CollectionReport) -> str:
    """A database's address is no business of a report's readers, and its query may name customers."""
    return "A database" if "://" in report.source else report.source


def readings_grid(report: CollectionReport) -> Grid:
    headings = [Heading("Column"), Heading("Type"), Heading("Written as"), Heading("Missing", "integer")]
    headings += [
        Heading("Did not fit", "integer", "These count as missing; their text is kept."),
        Heading("Such as"),
    ]
    rows = [(c.name, c.type, c.spelling, c.missing, c.misfits, listing(c.examples)) for c in report.columns]
    return Grid(headings, rows, "How each column was read")


def _lines(item: SetAside) -> str:
    return f"{item.first_line:,}" + (f" to {item.last_line:,}" if item.last_line > item.first_line else "")
