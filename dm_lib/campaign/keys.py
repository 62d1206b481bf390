"""Keys as different systems spell them."""

from dm_lib.core import sql

_NO_KEY = ("", "na", "n/a", "#n/a", "nan", "null", "none")


def plain_key(cell: str) -> str:
    """SQL for the one form of all spellings of a key; NULL for a blank or a placeholder.

    Case and spaces do not count, nor does the apostrophe that keeps a cell text in a spreadsheet. A whole
    number loses its leading zeros, its thousands commas and a `.0`, as text, so that no digit is rounded.
    """
    text = rf"lower(regexp_replace(({cell})::VARCHAR, '^''|[\s\p{{Z}}\p{{Cf}}]+', '', 'g'))"
    digits = rf"replace(regexp_replace({text}, '^0*([0-9].*?)([.,]00?)?$', '\1'), ',', '')"
    return f"""(CASE
        WHEN regexp_full_match({text}, '([0-9]+|[0-9]{{1,3}}(,[0-9]{{3}})+)([.,]00?)?') THEN {digits}
        WHEN {text} NOT IN ({", ".join(map(sql.literal, _NO_KEY))}) THEN {text} END)"""
