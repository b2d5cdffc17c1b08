"""Reads one model's entry in the list that comes with genai-prices. For a child process."""

import contextlib
from datetime import UTC, datetime, time
from typing import Any

from msgspec import Struct

from runtime.providers.facts import Facts, Rates, Tariff


class Query(Struct, frozen=True):
    """The address says whose prices apply; failing that, the vendor. The model's name never."""

    model: str
    url: str = ""
    vendor: str = ""


def look_up(query: Query) -> Facts:
    from genai_prices.data_snapshot import get_snapshot
    from genai_prices.types import ConditionalPrice

    listing, provider = get_snapshot(), None
    for vendor, url in ((None, query.url), (query.vendor, None)):
        with contextlib.suppress(LookupError):
            provider = provider or listing.find_provider(None, vendor or None, url or None)
    name = query.model.lower().removeprefix("models/")  # as Gemini lists them
    model = provider.find_model(name, all_providers=listing.providers) if provider else None
    if model is None:
        return Facts()
    prices = model.prices
    dated = prices if isinstance(prices, list) else [ConditionalPrice(prices=prices)]
    tariffs = tuple(_tariff(each.prices, each.constraint, name.endswith(":free")) for each in dated)
    return Facts(model.context_window, tariffs or (Tariff(),))


def _tariff(prices: Any, when: Any, is_free: bool) -> Tariff:
    from genai_prices.types import TieredPrices, calc_unit_price

    def rate(price: Any, above: int = 0) -> float:
        return float(calc_unit_price(price, 1, above + 1, 1))

    cache = (prices.cache_read_mtok, prices.cache_write_mtok)
    kinds = [prices.input_mtok, prices.output_mtok]
    kinds += [prices.input_mtok if price is None else price for price in cache]
    starts = {tier.start for kind in kinds if isinstance(kind, TieredPrices) for tier in kind.tiers}
    tiers = tuple(Rates(n, *(rate(kind, n) for kind in kinds)) for n in sorted({0, *starts}))
    # An entry with no prices may be free, or a router that bills for whichever model it picks.
    is_priced = is_free or any(kind is not None for kind in kinds)
    hourly = prices.input_audio_hours or prices.audio_hours
    is_daily = hasattr(when, "start_time")
    return Tariff(
        tiers if is_priced else (),
        request=rate(prices.requests_kcount) / 1000,
        audio_minute=rate(hourly) / 60 if hourly else None,
        audio_tokens=rate(prices.input_audio_mtok) if prices.input_audio_mtok else None,
        since=getattr(when, "start_date", None),
        hours=(_in_utc(when.start_time), _in_utc(when.end_time)) if is_daily else None,
    )


def _in_utc(moment: time) -> time:
    return datetime.combine(datetime.now(UTC), moment, moment.tzinfo or UTC).astimezone(UTC).time()
