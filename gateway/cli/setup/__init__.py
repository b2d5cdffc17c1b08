"""`peergate setup`. Nothing is written until the last answer."""

import argparse
import shlex
import shutil
import sys
from pathlib import Path

from channels.findings import Level
from gateway.checkup.machine import ownerless
from gateway.checkup.running import fitted
from gateway.cli.setup.answers import VARIABLE, Answers
from gateway.cli.setup.channels import ChannelStep
from gateway.cli.setup.draft import Draft
from gateway.cli.setup.provider import ModelStep
from gateway.config.load import check_outline, load, load_access
from gateway.config.variables import Variables
from gateway.home import Fatal, Home
from gateway.invitations import Inviting
from gateway.store.database import StoreError

_ASK_ALL = argparse.Namespace(
    **dict.fromkeys(["provider", "base_url", "region", "api_key", "model", "on_failure"]),
    channel=[],
    no_input=False,
    no_check=False,
    timeout=30,
)


def setup(home: Home, options: argparse.Namespace) -> None:
    if not options.timeout > 0:
        raise Fatal("--timeout takes a number of seconds above 0.")
    _interview(home, options, offers_channels=True, starting=False)


def first_start(home: Home, offers_channels: bool) -> None:
    """For a start that finds no model. The start goes on afterwards."""
    print("Peergate has no model yet, so this is `peergate setup`.")
    _interview(home, _ASK_ALL, offers_channels, starting=True)
    print()


def _interview(
    home: Home, options: argparse.Namespace, offers_channels: bool, starting: bool
) -> None:
    draft, answers = Draft(home), Answers(options, Variables(home))
    try:
        check_outline(draft.data)
    except ValueError as error:
        raise Fatal(f"Cannot use {home.config}:\n  {error}") from None
    worked = not _fault(home, draft.text)  # which also shows that the home can be written to
    model = ModelStep(home, draft, answers, options)
    channels = ChannelStep(home, draft, answers, options.channel)
    guided = answers.interactive and not (model.given or channels.given)
    try:
        if guided:
            print(f"This writes {home.config}, after the last question. Ctrl-C changes nothing.")
        if model.given or not model.current or (guided and _changes_model(draft, model, answers)):
            model.run()
        if guided and offers_channels:
            channels.choose()
        channels.run()
    except KeyboardInterrupt:
        print("\nNothing was changed.")
        raise
    fault = _fault(home, draft.text)
    unset = [name for name in VARIABLE.findall(str(draft.data)) if name not in answers.variables]
    if fault and worked and not unset:
        raise Fatal(f"Nothing was changed, because Peergate could then not start:\n  {fault}")
    if draft.changed:
        draft.save()
    print(f"\nSaved {home.config}." if draft.changed else "\nNothing needed changing.")
    steps = _next_steps(home, draft, answers, channels, fault, starting)
    if steps:
        print("Next:")
    for number, step in enumerate(steps, 1):
        print(f"  {number}. {fitted(step, 5)}")


def _changes_model(draft: Draft, model: ModelStep, answers: Answers) -> bool:
    if not draft.data.get("providers"):
        return True  # the variables' provider is offered as the default, and tried
    return answers.line(f"\nThe model is {model.current}. Change it? [y/N] ").lower()[:1] == "y"


def _fault(home: Home, text: str) -> str:
    """Why the gateway would not start with this configuration, or nothing."""
    with home.trying(text) as trial:
        try:
            load(trial)
        except Fatal as error:
            return " ".join(str(error).partition("\n")[2].split()) or "no model is configured"
    return ""


def _next_steps(
    home: Home, draft: Draft, answers: Answers, channels: ChannelStep, fault: str, starting: bool
) -> list[str]:
    program = _program()
    steps = [f"Mend this, or Peergate cannot start from this shell: {fault}"] if fault else []

    def fixes(level: Level) -> list[str]:
        found = [(subject, f) for subject, f in answers.findings if f.level == level and f.fix]
        return [f"For the {subject}: {f.text} {f.fix}" for subject, f in found]

    steps += fixes("error")
    where = " in another terminal" * starting
    for name, kind in channels.kept.items():
        if kind.signs_in() and not issubclass(kind, Inviting):
            steps.append(f"Run `{program} login {name}`{where}, and follow what it prints.")
    if not starting:
        names = dict.fromkeys(VARIABLE.findall(str(draft.data)))
        needs = f", with {', '.join(names)} set" if names else ""
        serves = bool(fault) or bool((config := load(home)).channels or config.workflows)
        then = (
            "If it is running already, it follows the file." if serves else "Type a message there."
        )
        steps.append(f"Run `{program} run`{needs}. {then}")
    steps += fixes("warning")  # some can be made only while it runs
    for name, kind in channels.kept.items():
        if issubclass(kind, Inviting):
            another = f"`{program} login {name}` prints another."
            steps.append(f"Open the one-time link that Peergate prints as it starts. {another}")
    links = {subject: finding.link for subject, finding in answers.findings if finding.link}
    for name, kind in channels.kept.items():
        if not kind.signs_in():
            bot = links.get(f"channel {name}") or f"the bot in {kind.title or name}"
            pair = "send it the pairing command that Peergate prints, which makes you its owner"
            steps.append(f"Open {bot}, and {'say hello' if _has_owner(home, name) else pair}.")
    steps += fixes("note")
    if not starting:
        steps.append(f"If anything fails, `{program} doctor` says why.")
    return steps


def _has_owner(home: Home, name: str) -> bool:
    try:
        return name not in ownerless(home, load_access(home))
    except (Fatal, StoreError):
        return False


def _program() -> str:
    """As the person can type it. In a clone, it is not on the PATH."""
    program = Path(sys.argv[0]).absolute()
    found = shutil.which("peergate")
    if program.name != "peergate" or (found and program.samefile(found)):
        return "peergate"
    here = Path.cwd()
    return shlex.quote(
        f"./{program.relative_to(here)}" if here in program.parents else str(program)
    )
