"""Values that differ only in letter case or outer spaces are one value, shown in its commonest spelling."""


def usual_spellings(text: str, source: str) -> str:
    """SQL for the values of a trimmed `text`, each with its lower-case `form`, `usual` spelling and `n` rows."""
    # Spellings are counted first, so that only the distinct ones have to be lowered.
    counts = f"SELECT v, count(*) AS n FROM (SELECT {text} AS v FROM {source}) WHERE v IS NOT NULL GROUP BY v"
    return f"(SELECT lower(v) AS form, arg_min(v, (-n, v)) AS usual, sum(n) AS n FROM ({counts}) GROUP BY 1)"
