"""What is known about a model: how much it can read, and what it costs."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Self

from msgspec import Struct
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from runtime.entries import Usage

Price = Annotated[float, Field(ge=0, le=100_000)]


class Rates(Struct, frozen=True):
    """Dollars for a million tokens, in a request of more than `above` tokens."""

    above: int
    input: float
    output: float
    cached: float
    cache_written: float


class Tariff(Struct, frozen=True):
    tiers: tuple[Rates, ...] = ()  # rising; none if tokens have no known price
    request: float = 0  # dollars for each
    audio_minute: float | None = None
    audio_tokens: float | None = None  # a million
    # When it applies, in UTC.
    since: date | None = None
    hours: tuple[time, time] | None = None

    def applies(self, at: datetime) -> bool:
        if self.hours:
            (start, end), now = self.hours, at.time()
            return start <= now < end if start <= end else not end <= now < start
        return self.since is None or at.date() >= self.since

    def cost(self, usage: Usage) -> float | None:
        if not self.tiers:
            return None
        rates = next((r for r in reversed(self.tiers) if usage.input > r.above), self.tiers[0])
        cached = min(usage.cached, usage.input)  # whatever a server claims
        written = min(usage.cache_written, usage.input - cached)
        return self.request + 1e-6 * (
            (usage.input - cached - written) * rates.input
            + cached * rates.cached
            + written * rates.cache_written
            + usage.output * rates.output
        )

    def cost_of_audio(self, usage: Usage, seconds: float) -> float | None:
        if self.audio_minute is not None:
            return self.audio_minute * seconds / 60
        if self.audio_tokens is None or not self.tiers:
            return self.cost(usage)
        return 1e-6 * (usage.input * self.audio_tokens + usage.output * self.tiers[0].output)


class Facts(Struct, frozen=True):
    window: int | None = None  # tokens
    tariffs: tuple[Tariff, ...] = (Tariff(),)

    def tariff(self, at: datetime | None = None) -> Tariff:
        at = at or datetime.now(UTC)
        return next((each for each in reversed(self.tariffs) if each.applies(at)), self.tariffs[0])

    def cost(self, usage: Usage) -> float | None:
        """In dollars. None if the price is unknown."""
        return self.tariff().cost(usage)


class ModelSettings(BaseModel):
    """What the operator says of a model, which goes before the price list."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    window: Annotated[int, Field(ge=2000)] | None = None
    """Tokens that the model can read."""
    same_as: str | None = None
    """A `vendor/model` in the price list, for a model with a name of its own."""
    input: Price | None = None
    """Dollars for a million tokens read."""
    output: Price | None = None
    """Dollars for a million tokens written."""
    cached: Price | None = None
    """Dollars for a million tokens read from the cache. Default: `input`."""
    cache_written: Price | None = None
    """Dollars for a million tokens written to the cache. Default: `input`."""
    audio_minute: Price | None = None
    """Dollars for a minute of transcription."""

    @field_validator("input", "output", "cached", "cache_written", "audio_minute", mode="before")
    @classmethod
    def _without_sign(cls, price: object) -> object:
        if isinstance(price, bool):
            raise ValueError("must be a number of dollars")
        return price.strip().removeprefix("$") if isinstance(price, str) else price

    @model_validator(mode="after")
    def _check(self) -> Self:
        prices = (self.input, self.output, self.cached, self.cache_written)
        if None in prices[:2] and any(price is not None for price in prices):
            raise ValueError("give both input and output, in dollars for a million tokens")
        if self.same_as is not None and not all(self.same_as.partition("/")):
            raise ValueError("same_as must be a vendor and its model, such as openai/gpt-4o")
        return self

    def over(self, listed: Facts) -> Facts:
        tiers: tuple[Rates, ...] = ()
        if self.input is not None and self.output is not None:
            cached = self.input if self.cached is None else self.cached
            written = self.input if self.cache_written is None else self.cache_written
            tiers = (Rates(0, self.input, self.output, cached, written),)
        stated = tiers or self.audio_minute is not None
        tariffs = (Tariff(tiers, audio_minute=self.audio_minute),) if stated else listed.tariffs
        return Facts(self.window or listed.window, tariffs)
