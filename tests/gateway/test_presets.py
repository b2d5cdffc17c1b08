"""Which vendor a file or the variables mean, and where its key goes. Nothing here is called."""

import pytest

from gateway.config.load import NoModel, load
from gateway.home import Fatal, Home
from runtime.providers.endpoint import Endpoint
from runtime.providers.presets import PRESETS

KEY = "sk-0123456789abcdef"
AZURE, BEDROCK = "https://r.openai.azure.com", "https://bedrock-runtime.eu-west-1.amazonaws.com"
AWS = {"AWS_BEARER_TOKEN_BEDROCK": KEY, "AWS_REGION": "eu-west-1"}
MINE = {"PEERGATE_MODEL": "mine"}
CHAT = "/chat/completions"
STRAYS = {preset.key_variable or "OLLAMA_HOST": "stray" for preset in PRESETS.values()}


@pytest.fixture
def read(tmp_path):
    def read(table="", **variables):
        (tmp_path / "config.toml").write_text(table and f"[[providers]]\n{table}")
        return load(Home(tmp_path), variables)

    return read


@pytest.mark.parametrize(
    ("name", "variables", "url"),
    [
        ("anthropic", {"ANTHROPIC_API_KEY": KEY}, "https://api.anthropic.com/v1/messages"),
        ("openai", {"OPENAI_API_KEY": KEY}, f"https://api.openai.com/v1{CHAT}"),
        (
            "gemini",
            {"GEMINI_API_KEY": KEY},
            f"https://generativelanguage.googleapis.com/v1beta/openai{CHAT}",
        ),
        ("deepseek", {"DEEPSEEK_API_KEY": KEY}, f"https://api.deepseek.com{CHAT}"),
        ("mistral", {"MISTRAL_API_KEY": KEY}, f"https://api.mistral.ai/v1{CHAT}"),
        ("groq", {"GROQ_API_KEY": KEY}, f"https://api.groq.com/openai/v1{CHAT}"),
        ("openrouter", {"OPENROUTER_API_KEY": KEY}, f"https://openrouter.ai/api/v1{CHAT}"),
        ("ollama", {"OLLAMA_HOST": "0.0.0.0"} | MINE, f"http://localhost:11434/v1{CHAT}"),
        ("vllm", {"VLLM_API_KEY": KEY} | MINE, f"http://localhost:8000/v1{CHAT}"),
        (
            "azure",
            {"AZURE_OPENAI_API_KEY": KEY, "AZURE_OPENAI_ENDPOINT": AZURE} | MINE,
            f"{AZURE}/openai/v1{CHAT}",
        ),
        ("bedrock", AWS, f"{BEDROCK}/anthropic/v1/messages"),
        (
            "bedrock-openai",
            AWS | {"PEERGATE_PROVIDER": "bedrock-openai"},
            f"{BEDROCK}/openai/v1{CHAT}",
        ),
    ],
)
def test_a_vendors_variables_are_enough_and_strays_change_nothing(read, name, variables, url):
    for config in (
        read(**variables),
        read(f'provider = "{name.title()}"', **STRAYS | variables),
        read(**STRAYS | variables | {"PEERGATE_PROVIDER": name}),
    ):
        (provider,) = config.providers
        assert (provider.url, provider.api_key) == (url, "" if name == "ollama" else KEY)
        assert config.defaults.chat_model == f"{name}/{PRESETS[name].chat_model or 'mine'}"


def test_another_vendors_key_does_not_take_over_a_set_up(read):
    router = {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": "router.example"}
    router["PEERGATE_MODEL"] = "deepseek/deepseek-chat"
    strays = {name: value for name, value in STRAYS.items() if name != "ANTHROPIC_API_KEY"}
    assert read(**strays | router) == read(**router)
    with pytest.raises(NoModel):
        read(OLLAMA_HOST="0.0.0.0", AWS_REGION="eu-west-1", GOOGLE_API_KEY=KEY)


def test_a_home_stays_with_its_vendor_until_told_otherwise(read, tmp_path):
    Home(tmp_path).keep_vendor("gemini")
    assert read(**STRAYS | {"GEMINI_API_KEY": KEY}) == read(GEMINI_API_KEY=KEY)
    for variables in ({}, {"GEMINI_API_KEY": KEY, "PEERGATE_PROVIDER": "openai"}):
        assert read(OPENAI_API_KEY=KEY, **variables).providers[0].provider == "openai"


@pytest.mark.parametrize(
    ("table", "variables", "cause"),
    [
        ("", {"GEMINI_API_KEY": KEY, "GROQ_API_KEY": KEY}, "PEERGATE_PROVIDER: gemini or groq"),
        ("", {"GROQ_API_KEY": KEY, "OLLAMA_HOST": "box"} | MINE, "groq or ollama"),
        ("", {"PEERGATE_PROVIDER": "google"}, "must be one of .*gemini"),
        ("", {"AWS_BEARER_TOKEN_BEDROCK": KEY}, "needs region, or AWS_REGION"),
        ("", AWS | {"AWS_REGION": "elsewhere.example/"}, "must look like us-east-1"),
        ("", {"AZURE_OPENAI_API_KEY": KEY} | MINE, "needs base_url.*AZURE_OPENAI_ENDPOINT"),
        ('provider = "gemini"', {"OPENAI_API_KEY": KEY}, "needs a key.*GEMINI_API_KEY"),
        ('provider = "groq"\nbase_url = "x.example"', {"GROQ_API_KEY": KEY}, "needs a key"),
        ('provider = "azure"\napi_key = "k"', {"AZURE_OPENAI_ENDPOINT": AZURE} | MINE, "base_url"),
        ('provider = "ollama"', {}, "Ollama has no default model"),
        ('provider = "ollama"\nreasoning = 2000', MINE, "as an effort"),
        ('provider = "ollama"\nregion = "eu-west-1"', MINE, "has no region"),
    ],
)
def test_what_is_missing_or_unclear_is_named(read, table, variables, cause):
    with pytest.raises(Fatal, match=cause) as caught:
        read(table, **variables)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "given", "root"),
    [
        ("azure", f"{AZURE}/openai/", f"{AZURE}/openai/v1"),
        ("azure", f"{AZURE}/openai/deployments/one{CHAT}?api-version=1", f"{AZURE}/openai/v1"),
        ("azure", f"{AZURE}/team/openai/responses?api-version=1", f"{AZURE}/team/openai/v1"),
        ("azure", f"{AZURE}/api/projects/p", f"{AZURE}/openai/v1"),
        ("gemini", "g.example/v1beta", "https://g.example/v1beta/openai"),
        ("deepseek", "https://d.example/v1", "https://d.example/v1"),
        ("ollama", "box", "http://box:11434/v1"),
        ("ollama", ":11500", "http://localhost:11500/v1"),
        ("ollama", "[::1]", "http://[::1]:11434/v1"),
        ("ollama", "http://box:11434/api", "http://box:11434/v1"),
        ("ollama", "ollama.com", "https://ollama.com/v1"),
    ],
)
def test_an_address_works_as_the_vendor_shows_it(name, given, root):
    assert Endpoint(id="m", provider=name, base_url=given).url == root + CHAT
