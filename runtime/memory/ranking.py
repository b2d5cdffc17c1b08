"""Blends a memory's keywords, meaning and age into one score."""

# Chosen on the tuning questions of `tests.bench.memory`.
KEYWORDS = 0.5
SEARCHED = 0.08  # the least score of a search's result
RECALLED = 0.2  # and of what is told unasked

_FADES_BY = 0.15  # so age decides between near equals, and never hides the only answer


def blend(keywords: float, meaning: float | None, half_lives: float) -> float:
    """Up to 1. `meaning` is None for a memory that has no vector to compare."""
    fit = keywords if meaning is None else KEYWORDS * keywords + (1 - KEYWORDS) * max(meaning, 0)
    return fit * (1 - _FADES_BY * (1 - float(0.5 ** max(half_lives, 0))))
