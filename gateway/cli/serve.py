"""`peergate run` and `peergate chat`."""

import argparse
import contextlib
import gc
import os
import resource
import signal
import sys
from collections.abc import Iterable, Mapping

import uvloop

from channels.catalogue import language_of
from channels.events import Chat
from channels.protocol import Channel
from channels.settings import ChannelSettings
from channels.terminal import TerminalSettings
from gateway import admission
from gateway.app import Gateway
from gateway.automation.workflows import places
from gateway.cli.first_key import ask_for_key
from gateway.config.load import TERMINAL, NoModel, load
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.home import Home
from gateway.kits.kit import Shop
from gateway.logs import start_logging
from gateway.server import listening
from gateway.store.database import Database, Tx
from gateway.store.notes import ChannelNotes
from gateway.toolbox import Toolbox
from runtime.providers.models import Models


def run(home: Home, options: argparse.Namespace) -> None:
    with home.lock("run"):
        config = _configuration(home)
        if config.channels or config.workflows:
            _serve(home, config, config.channels)
        else:
            print(
                "No channel is set up (such as by TELEGRAM_BOT_TOKEN), so the chat is here.",
                file=sys.stderr,
            )
            _chat(home, config)


def chat(home: Home, options: argparse.Namespace) -> None:
    _chat(home, _configuration(home))


def _chat(home: Home, config: Config) -> None:
    """Serves the terminal alone, so it can share a home with a running bot."""
    language: str = config.defaults.language
    if language == "auto":
        language = language_of(os.environ.get("LC_ALL") or os.environ.get("LANG", ""))
    with home.lock("chat"):
        _serve(home, config, {TERMINAL: TerminalSettings(language=language)})


def _configuration(home: Home) -> Config:
    try:
        return load(home)
    except NoModel:
        if not sys.stdin.isatty():
            raise
    ask_for_key(home)
    return load(home)


def _serve(home: Home, config: Config, served: Mapping[str, ChannelSettings]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until there is something to finish
    on_terminal = TERMINAL in served
    # Known even where it is not served, since other accounts may be linked to its operator.
    config = config.model_copy(
        update={"channels": config.channels | {TERMINAL: TerminalSettings()}}
    )
    if config.workflows:
        config = places.with_members(config)
    start_logging(config, quiet=on_terminal)
    _allow_many_connections()
    models = Models(config.providers, config.defaults.retries, config.models, home.path / "prices")
    models.load(config.defaults.chat_model)

    async def main(toolbox: Toolbox, channels: Mapping[str, Channel]) -> None:
        gateway = Gateway(toolbox, channels)
        async with contextlib.nullcontext() if on_terminal else listening(gateway):
            for name, code in await database.run(_first_codes, config, served):
                prefix = channels[name].capabilities(Chat("")).prefix
                print(f"To own {name}, send this to the bot: {prefix}pair {code}", flush=True)
            gc.freeze()  # what start-up made is never garbage, so later collections skip it
            gc.enable()
            await gateway.run()

    with contextlib.closing(Database(home.database)) as database:
        toolbox = Toolbox(Shop(home, config, database, models, tuple(served)))
        channels = {name: each.open(ChannelNotes(database, name)) for name, each in served.items()}
        if config.workflows and not on_terminal:
            from gateway.automation.workflows.channel import WorkflowChannel

            channels[WORKFLOW] = WorkflowChannel(toolbox)
        uvloop.run(main(toolbox, channels))


def _first_codes(tx: Tx, config: Config, served: Iterable[str]) -> list[tuple[str, str]]:
    ownerless = [channel for channel in served if not admission.owners(tx, config, channel)]
    return [(channel, admission.new_code(tx, f"owner {channel}")) for channel in ownerless]


def _allow_many_connections() -> None:
    """Each running turn holds a socket, and the usual limit is 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10240)), hard))
