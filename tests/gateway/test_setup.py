"""What `peergate setup` writes. Nothing here is called: every run has --no-check."""

import os
import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.cli import _parser
from gateway.cli.setup import setup
from gateway.cli.setup.draft import Draft
from gateway.config.load import load
from gateway.home import Fatal, Home
from runtime.saved import text_of

KEY = "sk-0123456789abcdef"
OLLAMA = "[[providers]]\nprovider = 'ollama'\nmodels = ['qwen']\n"


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def run(home, monkeypatch):
    def run(flags, before=None, **variables):
        for name in os.environ.keys() - {"PATH", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        if before is not None:
            home.config.write_text(before)
        setup(home, _parser().parse_args(["setup", "--no-check", *flags.split()]))
        return text_of(home.config.read_bytes())

    return run


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_files_that_powershell_wrote_are_read_and_keep_their_encoding(run, home, encoding):
    def save(name, text):
        (home.path / name).write_bytes(f"\ufeff{text}\n".replace("\n", "\r\n").encode(encoding))

    save("config.toml", f"# 配置\n{OLLAMA}")
    save(".env", "BRAVE_API_KEY_FILE=key")
    save("key", KEY)
    save("token", "1:a")
    before = home.config.read_bytes()
    run(f"--channel telegram token=file:{home.path / 'token'}")
    home.add_to_config("\n[channels.web]\n")
    assert home.config.read_bytes().startswith(before)
    config = load(home, {})
    assert (list(config.channels), config.channels["telegram"].token) == (
        ["telegram", "web"],
        "1:a",
    )
    assert config.web.brave_api_key == KEY


@pytest.mark.parametrize(
    "typed", ["7\uff0c\uff16", "7\u30016.", "Web chat (no bot account) & WeChat"]
)
def test_channels_are_chosen_as_people_type_them(run, monkeypatch, typed):
    answers = iter(["n", "?", "chat", typed])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    assert list(tomllib.loads(run("", OLLAMA))["channels"]) == ["web", "wechat"]


def test_it_asks_only_what_the_vendor_needs(run, home, monkeypatch, capsys):
    answers = iter(["Ireland", "", "", "eu-west-1", ""])
    monkeypatch.setattr("builtins.input", lambda _: next(answers))
    monkeypatch.setattr("getpass.getpass", lambda _: KEY)
    for stream in (sys.stdin, sys.stdout):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    run("--provider Bedrock")
    assert "region: must look like us-east-1" in " ".join(capsys.readouterr().out.split())
    (provider,) = load(home, {}).providers
    assert provider.url == "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic/v1/messages"
    assert provider.api_key == KEY


def test_a_key_from_a_variable_stays_a_variable_and_keeps_its_address(run, home):
    before = '[defaults]\nflash_model = "openai/small"\n'
    variables = {"ANTHROPIC_BASE_URL": "https://relay.example", "ANTHROPIC_API_KEY": KEY}
    written = run("--provider anthropic", before, OPENAI_API_KEY="sk-other", **variables)
    assert KEY not in written
    assert [(p.id, p.url.split("/")[2], p.api_key) for p in load(home).providers] == [
        ("anthropic", "relay.example", KEY),
        ("openai", "api.openai.com", "sk-other"),
    ]


def test_a_saved_key_does_not_follow_to_another_address(run):
    before = f"[[providers]]\nprovider = 'groq'\napi_key = '{KEY}'\n"
    with pytest.raises(Fatal, match="API key is missing"):
        run("--base-url https://elsewhere.example", before)
    assert run("--model big") == before + '\n[defaults]\nchat_model = "groq/big"\n'


def test_a_variable_that_only_the_service_has_is_written_and_named(run, capsys):
    written = run("--channel telegram token=env:BOT", OLLAMA)
    assert written == OLLAMA + '\n[channels.telegram]\ntoken = "${BOT}"\n'
    assert "1. Mend this, or Peergate cannot start from this shell" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "before", "cause"),
    [
        ("--provider acme", OLLAMA, "must be one of: anthropic"),
        ("--channel irc", OLLAMA, "one of telegram"),
        ("--channel telegram tokn=stdin", OLLAMA, "takes these keys.*token"),
        (f"--channel telegram {KEY}", OLLAMA, "NAME KEY=VALUE"),
        (f"--channel qq app_id=1 app_secret={KEY}", OLLAMA, "takes no secret itself"),
        (f"--channel wechat proxy=me:{KEY}@host:1", OLLAMA, "takes no secret itself"),
        ("--channel slack", OLLAMA, "Give --channel slack bot_token="),
        ("--channel telegram token=file:/dev/zero", OLLAMA, "too long"),
        (f"--channel telegram token=file:{KEY}", OLLAMA, "No such file"),
        ("--channel wechat owners=* --on-failure keep", OLLAMA, "does not work"),
        ("--model x", "[defaults\n", "line 1"),
        ("--model x", "[providers]\n", "double brackets"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(run, home, flags, before, cause):
    with pytest.raises(Fatal, match=cause) as caught:
        run(flags, before)
    assert KEY not in str(caught.value)
    assert [path.read_text() for path in home.path.iterdir()] == [before]


def test_a_file_that_was_edited_meanwhile_is_not_overwritten(home):
    draft = Draft(home)
    draft.set(("defaults",), {"chat_model": "a/b"})
    home.config.write_text("# mine")
    with pytest.raises(Fatal, match="changed meanwhile"):
        draft.save()
    assert home.config.read_text() == "# mine"


ROOTS = [
    "",
    "# top\n",
    "channels.qq.app_id = 1 # dotted\n",
    "defaults = { retries = 1 } # inline\n",
]
TABLES = [
    "[[providers]] # one\nid = 'a'\n[providers.extra_body]\nx = '${X}'\n",
    "# about b\n[[providers]]\n  id = 'b' # indented\n",
    '[channels."slack"]\nallow = [\n  # who\n  "U1",\n]\n\n',
    "[channels.telegram]\ntoken = '${T}'  # kept\n# token = 'old'\n",
    "[mcp.x]\nargs = [\n['a'],\n]\ncwd = '''\n[defaults]\n[channels.telegram]\n'''\n",
]
PLACES = [("defaults",), ("providers", 0), ("providers", 1), ("providers", 2)]
PLACES += [("channels", name) for name in ("telegram", "slack", "qq", "中文")]


@given(
    st.sampled_from(ROOTS),
    st.permutations(TABLES),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.sampled_from(PLACES),
    st.text(st.characters(codec="utf-8").filter(str.isprintable), max_size=8),
)
def test_a_change_leaves_every_other_line_as_it_was(
    tmp_path_factory, root, tables, end, ended, place, value
):
    home = Home(tmp_path_factory.getbasetemp())
    before = (root + "".join(tables)).replace("\n", end)
    before = before if ended else before.rstrip()
    home.config.write_bytes(before.encode())
    draft = Draft(home)
    draft.set(place, {"added": value})
    table = tomllib.loads(draft.text)
    for step in place:
        table = table[step]
    assert table["added"] == value
    rest = iter(draft.text.split(end))
    assert all(line in rest for line in before.split(end) if "inline" not in line)
    assert "# inline" in draft.text or "inline" not in root
    assert draft.text.count("\n") == draft.text.count(end)
