"""What is known about a model: how much it can read, and what it costs."""

from dataclasses import dataclass

from runtime.entries import Usage


@dataclass(frozen=True, slots=True)
class Facts:
    window: int | None = None  # tokens

    def cost(self, usage: Usage) -> float | None:
        """In dollars. None if the price is unknown."""
        return None
