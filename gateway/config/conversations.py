"""`[conversations]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section


class ConversationSettings(Section):
    compact_at: Annotated[int, Field(ge=1000)] = 100_000  # tokens, or 3/4 of a smaller window
    quiet_after: Annotated[float, Field(gt=0)] = 600  # seconds
    titles: bool = True
    suggestions: bool = False
    results_mb: Annotated[int, Field(ge=1, le=1 << 20)] = 100  # for each peer
