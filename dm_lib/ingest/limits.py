"""The sizes past which import refuses a source. All lie well above real use."""

from dm_lib.core.errors import UserError

MAX_COLUMNS = 5_000
MAX_ROW_CHARACTERS = 4_000_000
MAX_UNPACKED_BYTES = 100 * 10**9
MAX_PACKING_RATIO = 500  # applies above MAX_WHOLE_BYTES
# Workbooks and JSON documents are held in memory whole.
MAX_WHOLE_BYTES = 2 * 10**9
MAX_SHEET_CELLS = 100_000_000


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise UserError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Keep the ones you need."
        )


def row_too_long(where: str) -> UserError:
    return UserError(
        f"{where} is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. "
        "Check that the source holds a table, or shorten the row."
    )


def too_large(what: str, limit: int, remedy: str) -> UserError:
    return UserError(f"{what} is larger than the limit of {limit / 10**9:,.3g} GB. {remedy}")
