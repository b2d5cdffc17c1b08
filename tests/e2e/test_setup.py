"""`peergate setup`, on a real pseudo-terminal and with flags."""

import re
import stat
import tomllib

import pytest

from tests.standins.serving import until
from tests.standins.webchat import Client, link_in, session


@pytest.fixture
def file(gateway, telegram):
    """The configuration, which does not exist yet."""
    gateway.config = None
    gateway.env |= {"PEERGATE_LISTEN": gateway.listen, "TELEGRAM_API_BASE": telegram.url}
    return gateway.home / "config.toml"


async def converse(screen, *exchanges):
    """Each question must be the one that the cursor is at."""
    for question, answer in exchanges:
        try:
            await until(lambda q=question: q in screen.text.rpartition("\n")[2], 60)
        except TimeoutError:
            raise AssertionError(f"Waited for {question!r}. The screen:\n{screen.text}") from None
        screen.types(answer + "\r")


def leftovers(gateway):
    return sorted(path.name for path in gateway.home.iterdir() if path.name != "peers")


async def test_a_newcomer_runs_it_mistypes_everything_and_gets_an_answer(
    gateway, file, model, telegram, sam
):
    model.expect_refusal("401")
    telegram.expect_refusal("Unauthorized")
    with gateway.on_terminal("run") as screen:
        await converse(screen, ("Provider", "99"))
        await screen.shows("Type a number from 1 to")
        await converse(
            screen,
            ("Provider", "other"),
            ("Its address", model.url),
            ("API key (hidden", "sk-not-the-right-key"),
            ("Model", "chat"),
            ("Retry, keep it anyway or skip", ""),
            (f"Its address (Enter for {model.url})", ""),
            ("API key (hidden", f' "{model.key}" '),
            ("Model (Enter for chat)", ""),
            ("Channels", "Telegram, slack and Web chat"),
            ("Bot token (hidden", "pasted-the-wrong-thing"),
            ("Retry or skip", "r"),
            ("Bot token (hidden", "1:revoked-long-ago"),
            ("Retry, keep", "retry"),
            ("Bot token (hidden", telegram.token),
            ("Bot User OAuth Token", ""),
        )
        await screen.shows("/chat/web/#")
        text = " ".join(screen.text.split())
        for said in ("refused the key", "looks like 123456:", "refused the token", "Skipped slack"):
            assert said in text
        assert "1. Open the one-time link" in text
        assert "2. Open https://t.me/" in text
        for secret in (model.key, "not-the-right", "wrong-thing", "long-ago", *telegram.secrets):
            assert secret not in text
        sam.says(re.search(r"/pair \S+", text)[0])
        await sam.sees("owner")
        sam.says("hello")
        await sam.sees("You said: hello")
        async with session() as http:
            me = Client(gateway, http)
            await me.sign_in(link_in(text))
            await me.says("and here")
            await me.sees("You said: and here")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert tomllib.loads(file.read_text()) == {
        "providers": [
            {"id": "openai", "provider": "openai", "base_url": model.url, "api_key": model.key}
        ],
        "defaults": {"chat_model": "openai/chat"},
        "channels": {"telegram": {"token": telegram.token}, "web": {}},
    }


async def test_a_second_run_changes_only_what_was_answered(gateway, file, model, telegram):
    gateway.env |= {"KEY": model.key, "BOT": telegram.token}
    before = (
        "\ufeff# Ours\n[[providers]]\nid = 'main'\nprovider = 'openai'\n"
        f'base_url = "{model.url}"\napi_key = "${{KEY}}"  # in the vault\n\n'
        "[channels.telegram]\ntoken = '${BOT}'\nowners = [1]\n\n"
        '# Models\n[defaults]\nchat_model = "main/chat" # cheap\n\n'
        "[[providers]]\nprovider = 'ollama'"
    ).replace("\n", "\r\n")
    real = gateway.home.parent / "dotfiles.toml"
    real.write_bytes(before.encode())
    file.symlink_to(real)
    change = [
        ("Change it?", "y"),
        ("Provider (Enter for Another", ""),
        ("Its address", ""),
        ("Enter for ${KEY}", model.key),  # the variable's own value
        ("Model (Enter for chat)", "other"),
        ("Channels", "1"),
    ]
    with gateway.on_terminal("setup") as screen:
        await converse(screen, *change)
        await screen.shows("Enter for ${BOT}")
        screen.types("\x03")
        assert await screen.exited() == 130
        await screen.shows("Nothing was changed.")
    assert (real.read_bytes(), leftovers(gateway)) == (before.encode(), ["config.toml"])

    with gateway.on_terminal("setup") as screen:
        await converse(screen, *change, ("Enter for ${BOT}", telegram.token))
        await screen.shows("doctor` says why")
        assert await screen.exited() == 0
        assert "with KEY, BOT set" in " ".join(screen.text.split())
        assert "say hello" in screen.text
    assert real.read_bytes() == before.replace("main/chat", "main/other").encode()
    assert file.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o600
    assert model.requests[-1].model == "other"


async def test_flags_need_no_terminal_and_carry_no_secret(gateway, file, model, telegram):
    async def refused(*flags, stdin=""):
        status, _, said = await gateway.cli("setup", *flags, stdin=stdin)
        assert (status, leftovers(gateway)) == (1, [])
        return said

    server = ["--provider", "other", "--base-url", model.url, "--model", "chat"]
    assert "Give --provider" in await refused()
    assert "takes no secret itself" in await refused(*server, "--api-key", model.key)
    # A key from a variable goes only to the address that it was set for.
    gateway.env["OPENAI_API_KEY"] = model.key
    model.expect_refusal("401")
    assert "--on-failure keep" in await refused(*server)

    (saved := gateway.home.parent / "token.txt").write_text(f"\ufeff{telegram.token}\r\n")
    telegram.expect_refusal("Unauthorized")
    status, printed, _ = await gateway.cli(
        "setup",
        *(*server, "--api-key", "env:OPENAI_API_KEY", "--on-failure", "skip"),
        *("--channel", "telegram", f"token=file:{saved}", "allow=7,8", "rich=false"),
        *("--channel", "old", "platform=telegram", "token=stdin", f"api_base={telegram.url}"),
        *("--channel", "wechat", f"api_base={telegram.url}"),
        stdin="1:revoked\n",
    )
    assert status == 0
    assert "Skipped old." in printed
    assert re.search(r"1\. Run `\S*peergate login wechat`.*\n  2\. Run `\S*peergate run`", printed)
    written = tomllib.loads(file.read_text())
    assert written["providers"][0]["api_key"] == "${OPENAI_API_KEY}"
    assert written["channels"] == {
        "telegram": {"token": telegram.token, "allow": ["7", "8"], "rich": False},
        "wechat": {"api_base": telegram.url},
    }
