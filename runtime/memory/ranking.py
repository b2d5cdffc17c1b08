"""Blends a memory's keywords, meaning and age into one score."""

KEYWORDS = 0.3  # their weight, chosen with `python3 tasks.py bench memory tune`
SEARCHED = 0.08  # the least score of a search's result
RECALLED = 0.2  # and of what is told unasked

_FADES_BY = 0.15  # so age decides between near equals, and never hides the only answer


def blend(keywords: float, meaning: float | None, half_lives: float) -> float:
    """Up to 1. `meaning` is None for a memory that has no vector to compare."""
    fit = keywords if meaning is None else KEYWORDS * keywords + (1 - KEYWORDS) * max(meaning, 0)
    return fit * (1 - _FADES_BY * (1 - float(0.5 ** max(half_lives, 0))))


def bears(score: float, keywords: float, least: float) -> bool:
    """One name in a long message is a small share of it, and worth a look all the same."""
    return score >= least or keywords >= least / 3
