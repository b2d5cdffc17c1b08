"""The configuration is read as meant, or refused with its cause."""

import os

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st

from gateway.config.load import load, load_access
from gateway.config.mistakes import Invalid
from gateway.config.positions import lines_of
from gateway.config.variables import Variables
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
    assert read((BASE + BOT + "allow = [7, -8]").replace("\n", "\r\n").encode("utf-16")) == clean
    assert read(BASE + BOT + 'allow = "${WHO}"', WHO="7, -8") == clean
    assert read(BASE, TELEGRAM_BOT_TOKEN=" 1:a\n", TELEGRAM_ALLOW="7 -8") == clean


def test_a_variable_switches_the_web_chat_on(read, tmp_path):
    assert read(BASE, PEERGATE_WEB_CHAT="On") == read(BASE + "[channels.web]")
    assert not read(BASE, PEERGATE_WEB_CHAT="0").channels
    with pytest.raises(Fatal, match="PEERGATE_WEB_CHAT: must be on or off"):
        read(BASE, PEERGATE_WEB_CHAT="maybe")
    whole = read(BASE + '[channels.web]\nallow = ["Ann"]').channels["web"]
    assert load_access(Home(tmp_path), {}).channels["web"] == whole


def test_a_channel_from_variables_is_not_blamed_on_another_channels_line(read):
    with pytest.raises(Invalid, match=r"\n  channels\.qq\.app_id: is missing"):
        read(BASE + BOT, QQ_APP_SECRET="secret")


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
        ((BASE + "# 配置").encode("gb18030"), "line 6: save it as UTF-8"),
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
        (BASE + '[[workspaces]]\nname = "w"\npath = "scripts"', "expose the gateway's own data"),
        (BASE + '[profiles.p]\nwrite = ["scripts/more"]', "expose the gateway's own data"),
        (BASE + '[[workspaces]]\nname = "w"\npath = "nope"', "is not a folder"),
    ],
    ids=lambda value: value if len(value) < 50 else "",
)
def test_a_mistake_is_named_and_no_secret_is_shown(read, text, cause):
    with pytest.raises(Fatal, match=cause) as caught:
        read(text)
    assert KEY not in str(caught.value)


FLOW = """
[workflows.daily]
trigger = { type = "cron", cron = "@daily" }

[[workflows.daily.steps]]
name = "one"
prompt = '''
[defaults]
not = "a key"
'''

[[workflows.daily.steps]]
name = "two"
prompt = "Go on"
"""


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[[provider]] #!\nid = "a"', "provider: is not a known key; did you mean `providers`?"),
        (
            BASE + 'baseURL = "a" #!',
            "providers[1].baseURL: is not a known key; did you mean `base_",
        ),
        (BASE + '[channels.telegram]\ntokn = "1:a" #!', "did you mean `token`?"),
        (BASE + '[channels.telegarm] #!\ntoken = "1:a"', "did you mean `telegram`?"),
        (BASE + BOT + 'approval = "off" #!', "is not a known key; it belongs under [defaults]"),
        (BASE + BOT + 'allow = [\n  1, # ann\n  "@bob", #!\n]', "telegram.allow: '@bob' is not"),
        (BASE + '[mcp."my.time"]\ncommand = "a"\nenv.A = []  #!', "mcp.my.time.env.A: must be"),
        (BASE + "[budgets]\ntotal = { daily_dolars = 1 } #!", "did you mean `daily_dollars`?"),
        (BASE + FLOW + "repair = 1 #!", "steps[2].repair: is not a known key; did you mean `repa"),
        (BASE + FLOW.replace('" }', '", zone = "UTC" } #!'), "daily.trigger.zone: is not a known"),
        (BASE + '[defaults]\nflash_model = "x" #!\n', "defaults.flash_model: 'x' must be"),
        (BASE + "reasoning = 5 #!", "providers[1].reasoning: must be 'none'"),
        (BASE + "[defaults]\nlanguage = zh #!\n", "defaults.language: Invalid value; text goes in"),
        (BASE + f"{KEY} #!\n", "Expected '='"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_a_mistake_has_its_line_and_a_misspelling_its_suggestion(read, text, said):
    with pytest.raises(Invalid) as caught:
        read(text.replace("\n", "\r\n"))
    first = caught.value.mistakes[0]
    assert said in first.text
    assert first.line == text.split("#!")[0].count("\n") + 1
    assert KEY not in str(caught.value)


_words = st.text("a.=#[]{},\"' \\\n名", max_size=5)
_values = st.recursive(
    _words | st.integers() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_words, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(_words, _values, max_size=3), _values)
def test_a_key_is_found_whatever_stands_before_it(table, value):
    text = tomlkit.dumps({"before": table, "list": [{"a": value}, {"a": value, "wanted": 1}]})
    assert lines_of(text)["list[2].wanted"] == text.split("wanted")[0].count("\n") + 1


def test_ids_are_numbers_or_strings_wherever_they_stand(read):
    text = '[[providers]]\nid = 1\nprovider = "openai"\nmodels = [4]\n[channels.qq]\napp_id = 102'
    config = read(text + '\napp_secret = "s"\n' + BOT + "owners = 7")
    assert (config.defaults.chat_model, config.channels["qq"].app_id) == ("1/4", "102")
    assert config.channels["telegram"].owners == {"7"}


def test_the_homes_variables_stand_behind_the_real_ones_and_reach_no_child(read, tmp_path):
    lines = [
        "\ufeff# Saved on Windows",
        f'export OPENAI_API_KEY="{KEY}"  # ours',
        "TELEGRAM_BOT_TOKEN = '1:a'",
        "FIRST=7",
        "TELEGRAM_OWNERS=${FIRST}",
        "TELEGRAM_ALLOW=8",
        "ONLY_IN_THE_HOME='p#${FIRST}'",
        "HTTPS_PROXY=localhost:3128",
    ]
    (tmp_path / ".env").write_bytes("\r\n".join(lines).encode())
    text = '[scripts.secrets]\na = "${ONLY_IN_THE_HOME}"\n[mcp.a]\nurl = "https://mcp.invalid"'
    config = read(text, TELEGRAM_ALLOW="9", OPENAI_API_KEY="")
    bot = config.channels["telegram"]
    assert (config.providers[0].api_key, config.scripts.secrets) == (KEY, {"a": "p#${FIRST}"})
    assert (bot.token, bot.owners, bot.allow) == ("1:a", {"7"}, {"9"})
    assert config.mcp["a"].proxy == "localhost:3128"
    assert load_access(Home(tmp_path), {}).channels["telegram"].allow == {"8"}
    assert Variables(Home(tmp_path))["ONLY_IN_THE_HOME"]
    assert "ONLY_IN_THE_HOME" not in os.environ

    for wrong in (KEY, f'A="{KEY}', "A=${NOT_SET}"):
        (tmp_path / ".env").write_text(f"B=1\n\n\n{wrong}\n")
        with pytest.raises(Fatal, match=r"\.env:\n  line 4: ") as caught:
            read(BASE)
        assert KEY not in str(caught.value)


def test_a_secret_can_be_in_a_file(read, tmp_path):
    (file := tmp_path / "secret").write_text(f"\ufeff{KEY}\r\n")
    others = {"SSL_CERT_FILE": "/nowhere", "LOG_FILE": str(tmp_path)}
    assert read("", OPENAI_API_KEY_FILE=str(file), **others).providers[0].api_key == KEY
    named = BASE.replace(KEY, "${MINE}")
    (tmp_path / ".env").write_text("MINE_FILE=secret")
    assert read(named).providers[0].api_key == KEY
    assert read(named, MINE="real").providers[0].api_key == "real"

    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe")
    for variables, cause in [
        ({"MINE_FILE": KEY}, "cannot be read: No such file"),
        ({"MINE_FILE": str(tmp_path / "empty")}, "is empty"),
        ({"MINE_FILE": str(tmp_path / "pipe")}, "an ordinary file"),
        ({"MINE_FILE": str(file), "MINE": KEY}, "MINE is set too"),
    ]:
        with pytest.raises(Fatal, match=f"MINE_FILE: .*{cause}") as caught:
            read(named, **variables)
        assert KEY not in str(caught.value)


@pytest.mark.parametrize("name", [".env", "admin.token", "secret"])
@pytest.mark.parametrize("table", ['[[workspaces]]\nname = "w"\npath', "[profiles.p]\nread"])
def test_a_folder_that_holds_a_secret_is_not_shared(read, tmp_path, name, table):
    (tmp_path / "team").mkdir()
    (kept := tmp_path / "team" / name).write_text("A=1")
    text = f'{BASE}{table} = "team"'
    assert read(text)
    if name != "secret":
        (tmp_path / name).symlink_to(kept)
    with pytest.raises(Fatal, match="would expose"):
        read(text, **{"BRAVE_API_KEY_FILE": str(kept)} if name == "secret" else {})


HOOKED = """
[workflows.w]
steps = [{ name = "one", prompt = "Go" }]
trigger = { type = "redis", url = "redis://host", stream = "in" }
outcomes = [{ type = "webhook", url = "https://host" }]
"""


@pytest.mark.parametrize("password", [f"{KEY}/x", f"x[{KEY}]", f"{KEY}／x"])
@pytest.mark.parametrize(
    ("text", "key"),
    [
        (BASE + 'base_url = "https://LOGIN@host"', "base_url"),
        (BASE + 'base_url = "LOGIN@localhost"', "base_url"),
        (BASE + '[web]\nsearxng_url = "https://LOGIN@host"', "searxng_url"),
        (BASE + '[mcp.a]\nurl = "https://LOGIN@host"', r"mcp\.a\.url"),
        (BASE + HOOKED.replace("redis://", "redis://LOGIN@"), r"trigger\.url"),
        (BASE + HOOKED.replace("https://", "https://LOGIN@"), r"outcomes\[1\]\.url"),
    ],
    ids=["provider", "bare provider", "search", "mcp", "redis", "webhook"],
)
def test_a_password_that_breaks_its_address_is_not_shown(read, text, key, password):
    with pytest.raises(Fatal, match=f"{key}: .*percent-encode") as caught:
        read(text.replace("LOGIN", f"ann:{password}"))
    assert KEY not in str(caught.value)


def test_a_password_in_an_address_is_hidden_as_written_and_as_sent(read):
    def address(whose):
        return f'"http://ann:{whose}%2F{KEY}@host:1"'

    text = f"{BASE}proxy = {address('provider')}\n{BOT}proxy = {address('channel')}\n"
    redact = read(f"{text}[web]\nsearxng_url = {address('search')}").redact
    for whose in ("provider", "channel", "search"):
        assert redact(f"{whose}%2F{KEY} {whose}/{KEY}") == "[REDACTED] [REDACTED]"
