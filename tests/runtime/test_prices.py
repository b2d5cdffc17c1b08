"""Prices and windows agree with the list that they come from."""

import random
from datetime import UTC, datetime, timedelta

import genai_prices
import pytest
from genai_prices.data_snapshot import get_snapshot

from runtime.entries import Usage
from runtime.providers import almanac
from runtime.providers.almanac import Almanac
from runtime.providers.endpoint import Endpoint
from runtime.providers.facts import Facts, ModelSettings
from runtime.providers.presets import PRESETS
from runtime.providers.price_list import Query, look_up

MILLION = Usage(1_000_000)


def test_every_listed_model_costs_what_the_library_says():
    chance, checked = random.Random(1), 0
    for provider in get_snapshot().providers:
        for model in provider.models:
            if provider.id == "openrouter" and chance.random() < 0.8:
                continue  # a third of the list, and slow to search
            facts = look_up(Query(model.id, vendor=provider.id))
            edges = [rates.above for tariff in facts.tariffs for rates in tariff.tiers]
            for edge in sorted(set(edges)) * len(facts.tariffs):
                size = edge + chance.choice([0, 1, chance.randrange(900_000)])
                cached = chance.randint(0, size)
                usage = Usage(
                    size, chance.randrange(9000), cached, chance.randint(0, size - cached)
                )
                at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=chance.randrange(20_000))
                counts = genai_prices.Usage(
                    input_tokens=usage.input,
                    output_tokens=usage.output,
                    cache_read_tokens=usage.cached,
                    cache_write_tokens=usage.cache_written,
                )
                theirs = genai_prices.calc_price(
                    counts, model.id, provider_id=provider.id, genai_request_timestamp=at
                )
                ours = facts.tariff(at).cost(usage)
                assert (ours or 0) == pytest.approx(float(theirs.total_price)), (
                    model.id,
                    at,
                    usage,
                )
                assert facts.window == theirs.model.context_window
                checked += ours is not None
    assert checked > 1500


def test_an_entry_without_prices_is_not_taken_to_be_free():
    assert look_up(Query("openrouter/auto", vendor="openrouter")).cost(MILLION) is None
    assert look_up(Query("whisper-1", vendor="openai")).cost(MILLION) is None


def test_audio_is_priced_by_its_length_or_its_tokens():
    by_length, by_tokens = (
        look_up(Query(name, vendor="openai")).tariff().cost_of_audio(Usage(1000, 200), 60)
        for name in ("whisper-1", "gpt-4o-transcribe")
    )
    assert (by_length, by_tokens) == pytest.approx((0.006, 0.008))


@pytest.fixture
def lookups(monkeypatch):
    """Done here rather than in a child, and counted. No provider is ever called."""
    asked = []

    async def here(function, query, whose):
        asked.append(query)
        return function(query)

    monkeypatch.setattr(almanac, "in_child", here)
    return asked


async def facts_of(model, base_url="", provider="openai", folder=None, **stated):
    endpoint = Endpoint(id="main", provider=provider, base_url=base_url, api_key="key")
    ref = f"main/{model}"
    return await Almanac({ref: ModelSettings(**stated)}, folder).facts(endpoint, ref)


async def test_the_address_says_whose_prices_apply(lookups):
    assert (await facts_of("gpt-4o")).cost(MILLION) == 2.5
    assert (await facts_of("deepseek-chat", "https://api.deepseek.com")).cost(MILLION)
    for address in ("localhost:11434", "http://192.168.1.5/v1", "https://llm.example.com"):
        assert await facts_of("gpt-4o", address) == Facts()
    assert (await facts_of("mine", "localhost", same_as="openai/gpt-4o")).window == 128_000
    assert (await facts_of("gpt-4o", window=8000)).cost(MILLION) == 2.5
    free = await facts_of("gpt-4o", input=0, output="$0")
    assert (free.window, free.cost(MILLION)) == (128_000, 0)


async def test_the_list_is_read_again_only_if_it_changed_or_the_copy_is_damaged(
    lookups, monkeypatch, tmp_path
):
    first = await facts_of("gpt-4o", folder=tmp_path)
    assert (await facts_of("gpt-4o", folder=tmp_path), len(lookups)) == (first, 1)
    [file] = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:20])
    assert (await facts_of("gpt-4o", folder=tmp_path), len(lookups)) == (first, 2)
    monkeypatch.setattr(almanac.metadata, "version", lambda name: "99")
    assert (await facts_of("gpt-4o", folder=tmp_path), len(lookups)) == (first, 3)


async def test_prices_by_the_hour_survive_the_child_and_the_file(tmp_path):
    direct = look_up(Query("deepseek-chat", vendor="deepseek"))
    assert any(tariff.hours for tariff in direct.tariffs)
    for _ in range(2):
        assert await facts_of("x", folder=tmp_path, same_as="deepseek/deepseek-chat") == direct


@pytest.mark.parametrize("vendor", [name for name, each in PRESETS.items() if each.chat_model])
async def test_a_presets_models_have_prices_even_through_a_relay(lookups, vendor):
    preset = PRESETS[vendor]
    address = "" if vendor in ("anthropic", "openai") else "localhost:4000"
    for name in (preset.chat_model, preset.flash_model):
        assert (await facts_of(name, address, vendor)).cost(MILLION), name


async def test_a_self_hosted_model_has_no_vendors_price(lookups):
    assert await facts_of("gpt-4o", "https://me.modal.run", "vllm") == Facts()
    assert await facts_of("gpt-oss:20b", "", "ollama") == Facts()
    assert lookups == []
