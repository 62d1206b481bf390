"""The ways in which files spell yes and no."""

YES = ("yes", "y", "true", "t", "1", "ja", "oui", "si", "sí")
NO = ("no", "n", "false", "f", "0", "nein", "non")


def synonyms(word: str) -> tuple[str, ...]:
    """Every spelling of this one's meaning, in lower case. Any other word has only its own."""
    word = word.strip().lower()
    return next((spellings for spellings in (YES, NO) if word in spellings), (word,))
