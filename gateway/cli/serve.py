"""`peergate run` and `peergate chat`."""

import argparse
import contextlib
import gc
import os
import resource
import signal
import sys
from collections.abc import Iterator, Mapping

import uvloop

from channels.catalogue import language_of
from channels.protocol import Channel
from channels.settings import ChannelSettings
from channels.terminal import TerminalSettings
from gateway.app import Gateway
from gateway.cluster.node import Node
from gateway.config.load import TERMINAL, NoModel
from gateway.config.model import Config
from gateway.config.own_channels import with_own_channels
from gateway.config.watching import Sources
from gateway.config.workflows import WORKFLOW
from gateway.home import Fatal, Home
from gateway.kits.kit import Shop
from gateway.logs import start_logging
from gateway.observing.events import Event, TurnBegan, TurnEnded
from gateway.observing.feed import Feed
from gateway.server import listening
from gateway.store.database import Database
from gateway.store.notes import ChannelNotes
from gateway.store.opening import open_database
from gateway.toolbox import Toolbox
from runtime import locks
from runtime.providers.models import Models


def run(home: Home, options: argparse.Namespace) -> None:
    config = _configuration(home, sources := Sources(home))
    with home.lock("run", shared=config.cluster is not None):
        if config.channels or config.workflows:
            _serve(home, sources, config, config.channels)
        else:
            print(
                "No channel is set up (such as by TELEGRAM_BOT_TOKEN), so the chat is here.",
                file=sys.stderr,
            )
            _chat(home, sources, config)


def chat(home: Home, options: argparse.Namespace) -> None:
    sources = Sources(home)
    _chat(home, sources, _configuration(home, sources, offers_channels=False))


def _chat(home: Home, sources: Sources, config: Config) -> None:
    """Serves the terminal alone, so it can share a home with a running bot."""
    language: str = config.defaults.language
    if language == "auto":
        language = language_of(os.environ.get("LC_ALL") or os.environ.get("LANG", ""))
    with home.lock("chat"):
        _serve(home, sources, config, {TERMINAL: TerminalSettings(language=language)})


def _configuration(home: Home, sources: Sources, offers_channels: bool = True) -> Config:
    try:
        return sources.read()
    except NoModel:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise
    from gateway.cli.setup import first_start

    first_start(home, offers_channels)
    return sources.read()


def _serve(
    home: Home, sources: Sources, config: Config, served: Mapping[str, ChannelSettings]
) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # until there is something to finish
    on_terminal = TERMINAL in served
    if not on_terminal:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a change is noticed without it
    config = with_own_channels(config)
    start_logging(config, quiet=on_terminal)
    _allow_many_connections()
    home.keep_vendor(config.providers[0].provider)
    models = Models(config.providers, config.defaults.retries, config.models, home.path / "prices")
    models.load(config.defaults.chat_model)

    async def main(toolbox: Toolbox, channels: Mapping[str, Channel]) -> None:
        gateway = Gateway(toolbox, channels, sources)
        async with contextlib.nullcontext() if on_terminal else listening(gateway):
            await gateway.switchboard.invite_owners(served)
            if workflows:
                await workflows.listen(config)
                workflows.follow()
            gc.freeze()  # what start-up made is never garbage, so later collections skip it
            gc.enable()
            await gateway.run()

    with contextlib.ExitStack() as stack:
        database = stack.enter_context(contextlib.closing(open_database(home, config)))
        node = Node(database) if on_terminal else _node(home, config, database)
        stack.callback(node.leave)
        if config.cluster:
            locks.share(home.path / "folders.lock")
        toolbox = Toolbox(Shop(home, config, database, models, tuple(served), node))
        channels = {name: each.open(ChannelNotes(database, name)) for name, each in served.items()}
        workflows = None
        if config.workflows and not on_terminal:
            from gateway.automation.workflows.channel import WorkflowChannel

            channels[WORKFLOW] = workflows = WorkflowChannel(toolbox)
        if on_terminal and not (sys.stdin.isatty() and sys.stdout.isatty()):
            stack.enter_context(_failing_with_its_turns(toolbox.shop.feed))
        uvloop.run(main(toolbox, channels))


@contextlib.contextmanager
def _failing_with_its_turns(feed: Feed) -> Iterator[None]:
    """A script can tell an apology from an answer only by the exit status."""
    asked: set[int] = set()  # a child's failure is its parent's to deal with
    failures: list[str] = []

    def hear(event: Event) -> None:
        if isinstance(event, TurnBegan) and event.source in ("chat", "command"):
            asked.add(event.turn)
        elif isinstance(event, TurnEnded) and event.turn in asked:
            failures.extend({event.outcome} - {"ok", "stopped"})

    with feed.listening(hear):
        yield
    if failures:
        raise Fatal(f"A turn failed ({', '.join(dict.fromkeys(failures))}).")


def _node(home: Home, config: Config, database: Database) -> Node:
    if config.cluster is None:
        return Node(database)
    from gateway.cluster import credentials
    from gateway.cluster.member import Member
    from gateway.store.postgres import Postgres

    assert isinstance(database, Postgres)
    credentials.refuse_wrong(database, config.channels)
    workspaces = [workspace.path for workspace in config.workspaces]
    return Member(home, database, config.cluster, config.server.listen, workspaces)


def _allow_many_connections() -> None:
    """Each running turn holds a socket, and the usual limit is 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10240)), hard))
