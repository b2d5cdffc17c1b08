"""The configuration is read as meant, or refused with its cause."""

import pytest

from gateway.config.load import load
from gateway.home import Fatal, Home

KEY = "sk-0123456789abcdef"
BASE = f"""
[[providers]]
id = "main"
provider = "openai"
api_key = "{KEY}"
"""
BOT = '[channels.telegram]\ntoken = "1:a"\n'


@pytest.fixture
def read(tmp_path):
    def read(text, **variables):
        (tmp_path / "config.toml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load(Home(tmp_path), variables)

    return read


def test_a_file_saved_on_windows_with_numbers_for_ids_reads_the_same(read):
    clean = read(BASE + BOT + 'allow = ["7", "-8"]')
    assert read("\ufeff" + (BASE + BOT + "allow = [7, -8]").replace("\n", " \r\n")) == clean
    assert read(BASE + BOT + 'allow = "${WHO}"', WHO="7, -8") == clean
    assert read(BASE, TELEGRAM_BOT_TOKEN=" 1:a\n", TELEGRAM_ALLOW="7 -8") == clean


def test_a_key_from_the_environment_is_not_sent_to_an_address_from_the_file(read):
    local = '[[providers]]\nid = "a"\nprovider = "openai"\nbase_url = "localhost:1"'
    assert read(local, OPENAI_API_KEY=KEY).providers[0].api_key == ""


def test_the_systems_proxy_is_used_or_named(read):
    config = read(BASE + BOT, ALL_PROXY="socks://10.0.0.1:7890", no_proxy=".telegram.org")
    assert config.providers[0].proxy == "socks5h://10.0.0.1:7890"
    assert config.channels["telegram"].proxy is None
    assert read(BASE + BOT, https_proxy="a:1").channels["telegram"].proxy == "http://a:1"
    with pytest.raises(Fatal, match=r"ALL_PROXY, as channels\.telegram.proxy: must look like"):
        read(BASE + BOT, ALL_PROXY="quic://a:1")


def test_a_profile_cannot_reach_into_a_shared_workspace(read, tmp_path):
    (tmp_path / "srv/team").mkdir(parents=True)
    text = BASE + '[[workspaces]]\nname = "w"\npath = "srv/team"\n[profiles.p]\nread = ["srv"]'
    with pytest.raises(Fatal, match="overlaps the workspace w"):
        read(text)
    with pytest.raises(Fatal, match="is inside another"):
        read(BASE + '[profiles.a]\nwrite = ["srv"]\n[profiles.b]\nwrite = ["srv/team"]')


def test_a_model_name_may_hold_slashes(read):
    config = read("", OPENAI_API_KEY=KEY, PEERGATE_MODEL="org/name")
    assert config.defaults.chat_model == "openai/org/name"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BASE + "models = [", "line 6|end of document"),
        (BASE.encode("utf-16"), "save it as UTF-8"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (BASE + "colour = 1", r"providers\[1\].colour: is not a known key"),
        (BASE.replace("[[providers]]", "[providers]"), "double brackets"),
        (BASE.replace(KEY, "${NOPE}"), r"line 5: providers\[1\].api_key: the variable NOPE is not"),
        (BASE.replace(KEY, KEY + "\u200b"), "a character that no key has"),
        (BASE + 'base_url = "ftp://x"', "base_url: must be a host"),
        (BASE.replace(KEY, "$OPENAI_API_KEY"), "write a variable as"),
        (BASE.replace('"openai"', '"llama"'), "with a base_url for any other server"),
        (BASE + '[mcp.a]\ncommand = "a"\nsandbox = true\ntrust_hints = true', "use `effects`"),
        (BASE + BASE, "'main' is already taken"),
        (BASE + '[defaults]\nchat_model = "gpt"', "provider's id .main., a slash"),
        (BASE + '[defaults]\napproval = "never"', "defaults.approval: .*'manual'"),
        (BASE + '[defaults]\ntimezone = "Paris"', "such as Europe/Paris"),
        (BASE + '[server]\nlisten = "8080"', "a host and a port"),
        (BASE + '[channels.support]\ntoken = "1:a"', "set `platform`"),
        (BASE + f'[channels.telegram]\ntoken = "{KEY}"', "from @BotFather"),
        (BASE + BOT + 'allow = ["@ann"]', "not a numeric id"),
        (BASE + BOT + 'owners = ["*"]', "would give everyone control"),
        (BASE + BOT + 'proxy = "ftp://x"', "socks5://host:port"),
        (BASE + '[[workspaces]]\nname = "w"\npath = "."', "expose the gateway's own data"),
        (BASE + '[[workspaces]]\nname = "w"\npath = "nope"', "is not a folder"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_mistake_is_named_and_no_secret_is_shown(read, text, cause):
    with pytest.raises(Fatal, match=cause) as caught:
        read(text)
    assert KEY not in str(caught.value)
