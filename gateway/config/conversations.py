"""`[conversations]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section


class ConversationSettings(Section):
    compact_at: Annotated[int, Field(ge=1000)] = 100_000
    """Tokens at which it is summarised, or 3/4 of the model's window if that is less."""
    quiet_after: Annotated[float, Field(gt=0)] = 600
    """Seconds without a message, after which titles and memories are drawn."""
    titles: bool = True
    """Give conversations titles."""
    suggestions: bool = False
    """Suggest what to ask next, after an answer."""
    results_mb: Annotated[int, Field(ge=1, le=1 << 20)] = 100
    """Large tool results that are kept, for each peer."""
