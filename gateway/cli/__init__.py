"""The `peergate` program. A command's modules are imported only when it runs."""

import argparse
import gc
import importlib
import sys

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

    login = add(commands, "login", "login.login", "sign a channel in by QR code")
    login.add_argument("channel", help="such as wechat")

    pair = add(commands, "pair", "pair.show", "list, admit and revoke people and groups")
    actions = pair.add_subparsers(metavar="ACTION")
    add(actions, "list", "pair.show", "show who is admitted and who is waiting (the default)")
    admit = add(actions, "admit", "pair.admit", "let a person or a group in")
    deny = add(actions, "deny", "pair.deny", "ignore a person or a group from now on")
    revoke = add(actions, "revoke", "pair.revoke", "take an admission or a denial back")
    code = add(actions, "code", "pair.code", "print a one-time code for /pair")
    for action in (admit, deny, revoke):
        action.add_argument("who", help="such as telegram:1234, or the id alone with one channel")
    for action in (admit, code):
        action.add_argument("--owner", action="store_true", help="as an owner, not a member")

    skills = add(commands, "skills", "skills.show", "list and install skills")
    install = add(skills.add_subparsers(metavar="ACTION"), "add", "skills.add", "install skills")
    install.add_argument("source", help="a folder or a git URL that holds one skill or several")
    install.add_argument("--force", action="store_true", help="replace skills of the same name")

    mcp = add(commands, "mcp", "mcp.show", "list and import MCP servers")
    bring = add(mcp.add_subparsers(metavar="ACTION"), "import", "mcp.bring_in", "add servers")
    bring.add_argument("file", help="JSON with an mcpServers object")

    outbox = add(commands, "outbox", "outbox.show", "list the messages that could not be delivered")
    replay = add(
        outbox.add_subparsers(metavar="ACTION"), "replay", "outbox.replay", "send them again"
    )
    replay.add_argument("ids", nargs="*", type=int, metavar="ID", help="default: all")

    flows = add(commands, "workflows", "workflows.show", "list workflows, and work on their runs")
    actions = flows.add_subparsers(metavar="ACTION")
    runs = add(actions, "runs", "workflows.show_runs", "list the newest runs, or show one")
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
    return parser


def main() -> None:
    options = _parser().parse_args()
    module, _, function = options.run.partition(".")
    gc.disable()  # imports make no garbage, and collecting during them is a third of start-up
    try:
        home = Home.from_environment()
        getattr(importlib.import_module(f"gateway.cli.{module}"), function)(home, options)
    except Fatal as error:
        sys.exit(f"peergate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
