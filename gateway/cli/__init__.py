"""The `peergate` program. A command's modules are imported only when it runs."""

import argparse
import gc
import importlib
import os
import sys

from gateway import imports
from gateway.home import Fatal, Home


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"peergate {version('peergate')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="peergate",
        description="An AI agent in your chats. Its data is in $PEERGATE_HOME or ~/.peergate.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        to: "argparse._SubParsersAction[argparse.ArgumentParser]", name: str, run: str, text: str
    ) -> argparse.ArgumentParser:
        command = to.add_parser(name, help=text, description=text)
        command.set_defaults(run=run)
        return command

    add(commands, "run", "serve.run", "serve the configured channels; with none, open the chat")
    add(commands, "chat", "serve.chat", "chat with the agent in this terminal")

    setup = add(commands, "setup", "setup.setup", "choose a model and channels, and try each key")
    setup.epilog = "A SECRET is env:NAME (saved as ${NAME}), file:PATH or stdin, never the secret."
    setup.add_argument("--provider", help="such as anthropic, openai, ollama or other")
    setup.add_argument("--base-url", metavar="URL", help="the provider's address")
    setup.add_argument("--region", help="for Amazon Bedrock")
    setup.add_argument("--api-key", metavar="SECRET", help="the provider's key")
    setup.add_argument("--model", help="the provider's name for the chat model")
    setup.add_argument(
        "--channel",
        action="append",
        nargs="+",
        default=[],
        metavar=("NAME", "KEY=VALUE"),
        help="such as: telegram token=SECRET owners=1234; repeat it for each channel",
    )
    setup.add_argument("--on-failure", choices=["stop", "keep", "skip"], help="when a try fails")
    setup.add_argument("--no-check", action="store_true", help="try nothing")
    setup.add_argument("--no-input", action="store_true", help="ask nothing, even on a terminal")

    doctor = add(commands, "doctor", "doctor.doctor", "check everything, and name each fix")
    doctor.add_argument("--json", action="store_true", help="print the findings as JSON")
    doctor.add_argument("--strict", action="store_true", help="exit with 1 for a warning too")
    doctor.add_argument("--offline", action="store_true", help="try no model, channel or server")
    doctor.add_argument("--download", action="store_true", help="fetch the embedding model")
    for action in (setup, doctor):
        action.add_argument("--timeout", type=float, default=30, help="seconds for each check")

    login = add(commands, "login", "login.login", "get a link to the web chat, or sign WeChat in")
    login.add_argument("channel", help="such as web or wechat")
    login.add_argument("--for", dest="person", metavar="NAME", help="a link for someone else")
    login.add_argument("--sign-out", action="store_true", help="end their sessions and links")

    config = add(commands, "config", "config.check", "check the configuration, or describe it")
    actions = config.add_subparsers(metavar="ACTION")
    add(actions, "check", "config.check", "say what is wrong with it, if anything (the default)")
    add(actions, "schema", "config.schema", "print the file's JSON Schema, for editors")
    add(actions, "reference", "config.reference", "print every key, as Markdown")

    skills = add(commands, "skills", "skills.show", "list and install skills")
    install = add(skills.add_subparsers(metavar="ACTION"), "add", "skills.add", "install skills")
    install.add_argument("source", help="a folder or a git URL that holds one skill or several")
    install.add_argument("--force", action="store_true", help="replace skills of the same name")

    mcp = add(commands, "mcp", "mcp.show", "list and import MCP servers")
    bring = add(mcp.add_subparsers(metavar="ACTION"), "import", "mcp.bring_in", "add servers")
    bring.add_argument("file", help="JSON with an mcpServers object")

    backup = add(
        commands, "backup", "backup.backup", "save the home to one file, even while it runs"
    )
    backup.add_argument("file", nargs="?", help="a new file, a folder, or - for standard output")
    restore = add(commands, "restore", "backup.restore", "bring a backup back")
    restore.add_argument("file", help="a backup, or - for standard input")
    restore.add_argument("--replace", action="store_true", help="set aside what the home holds")
    restore.add_argument(
        "--catch-up",
        action=argparse.BooleanOptionalAction,
        help="answer what was said since the backup (default: if the gateway was stopped for it)",
    )

    add(commands, "migrate", "migrate.migrate", "move the data into the PostgreSQL of [cluster]")

    _add_admin_commands(commands)
    return parser


def _add_admin_commands(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    # With no defaults, so that each counts both before and after an action's name.
    shared, paging = (
        argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS) for _ in "12"
    )
    shared.add_argument("--json", action="store_true", help="print the answer as JSON")
    shared.add_argument("--url", help="of another gateway, whose token is $PEERGATE_ADMIN_TOKEN")
    shared.add_argument("--allow-http", action="store_true", help="send that token unencrypted")
    paging.add_argument("--limit", type=int, metavar="N", help="list this many")
    paging.add_argument("--after", metavar="KEY", help="go on where a list ended")
    paging.add_argument("--all", action="store_true", help="list all of them")

    def add(
        to: "argparse._SubParsersAction[argparse.ArgumentParser]",
        name: str,
        run: str,
        text: str,
        paged: bool = False,
    ) -> argparse.ArgumentParser:
        parents = [shared, paging] if paged else [shared]
        command = to.add_parser(name, help=text, description=text, parents=parents)
        command.set_defaults(run=run)
        return command

    console = add(commands, "console", "watch.console", "print a one-time link to the web console")
    console.add_argument("--sign-out", action="store_true", help="end every session instead")
    add(commands, "status", "watch.status", "show whether all is well; exit with 3 if not")

    pair = add(commands, "pair", "pair.show", "list, admit and revoke people and groups", True)
    actions = pair.add_subparsers(metavar="ACTION")
    add(actions, "list", "pair.show", "show who is waiting and who is admitted (the default)", True)
    admit = add(actions, "admit", "pair.admit", "let a person or a group in")
    deny = add(actions, "deny", "pair.deny", "ignore a person or a group from now on")
    revoke = add(actions, "revoke", "pair.revoke", "take an admission or a denial back")
    code = add(actions, "code", "pair.code", "print a one-time code for /pair")
    for action in (admit, deny, revoke):
        action.add_argument("who", help="such as telegram:1234, or the id alone with one channel")
    for action in (admit, code):
        action.add_argument("--owner", action="store_true", help="as an owner, not a member")

    peers = add(commands, "peers", "peers.show", "list who has used the bot", True)
    peers.add_argument("search", nargs="?", help="part of a name or of a CHANNEL:ID")

    talks = add(commands, "conversations", "peers.conversations", "list conversations", True)
    actions = talks.add_subparsers(metavar="ACTION")
    read = add(actions, "open", "peers.read_conversation", "show its text, which is logged", True)
    read.add_argument("id", type=int)

    cards = add(commands, "cards", "peers.cards", "list open cards, and decide approvals", True)
    actions = cards.add_subparsers(metavar="ACTION")
    read = add(actions, "open", "peers.read_card", "show what it asks, which is logged")
    approve = add(actions, "approve", "peers.approve", "let the call run")
    deny = add(actions, "deny", "peers.deny", "refuse the call")
    deny.add_argument("--reason", help="for the model")
    for action in (read, approve, deny):
        action.add_argument("id")

    jobs = add(commands, "schedules", "peers.schedules", "list, pause and delete schedules", True)
    actions = jobs.add_subparsers(metavar="ACTION")
    for action in (
        add(actions, "open", "peers.read_schedule", "show its prompt, which is logged"),
        add(actions, "pause", "peers.pause", "stop it from running"),
        add(actions, "resume", "peers.resume", "let it run again"),
        add(actions, "delete", "peers.delete", "delete it"),
    ):
        action.add_argument("id", type=int)

    flows = add(commands, "workflows", "workflows.show", "list workflows, and work on their runs")
    actions = flows.add_subparsers(metavar="ACTION")
    runs = add(actions, "runs", "workflows.show_runs", "list the newest runs, or show one", True)
    trigger = add(actions, "trigger", "workflows.trigger", "start a run, and print its id")
    again = add(actions, "replay", "workflows.replay", "try failed runs and dead letters again")
    cancel = add(actions, "cancel", "workflows.cancel", "end a run that is queued or under way")
    for action in (runs, trigger, again, cancel):
        action.add_argument("name", help="of the workflow")
    runs.add_argument("id", nargs="?", help="of a run")
    trigger.add_argument("payload", nargs="?", default="", help="JSON, or - for standard input")
    trigger.add_argument("--param", action="append", default=[], metavar="NAME=VALUE")
    again.add_argument("ids", nargs="*", metavar="ID", help="default: all that failed")
    cancel.add_argument("id", help="of a run")

    outbox = add(commands, "outbox", "outbox.show", "list undeliverable messages", True)
    actions = outbox.add_subparsers(metavar="ACTION")
    replay = add(actions, "replay", "outbox.replay", "send them again")
    replay.add_argument("ids", nargs="*", type=int, metavar="ID", help="default: all")
    for action in (
        add(actions, "open", "outbox.read", "show one, which is logged"),
        add(actions, "drop", "outbox.drop", "give one up for good"),
    ):
        action.add_argument("id", type=int)

    usage = add(commands, "usage", "watch.usage", "show tokens and cost by day and model")
    usage.add_argument("--days", type=int, help="default: 30")
    traces = add(commands, "traces", "watch.traces", "list turns, or show one's timeline", True)
    traces.add_argument("id", nargs="?", type=int, help="of a turn")
    traces.add_argument("--conversation", type=int, metavar="ID")
    traces.add_argument("--only", choices=["failed", "unfinished"])
    for action in (talks, jobs, usage, traces):
        action.add_argument("--peer", type=int, metavar="ID", help="as `peergate peers` lists it")
    add(commands, "events", "watch.events", "follow what happens, with no text")
    add(commands, "roles", "watch.roles", "list the operator's roles", True)
    add(commands, "audit", "watch.audit", "show what operators have changed and opened", True)


def main() -> None:
    options = _parser().parse_args()
    module, _, function = options.run.partition(".")
    gc.disable()  # imports make no garbage, and collecting during them is a third of start-up
    imports.install()
    try:
        home = Home.from_environment()
        getattr(importlib.import_module(f"gateway.cli.{module}"), function)(home, options)
    except Fatal as error:
        sys.exit(f"peergate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as under `| head`; the flush at exit would fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
