"""`peergate skills`."""

import argparse
import sys
from collections.abc import Iterable

from gateway.cli.output import print_table
from gateway.config.load import load
from gateway.home import Fatal, Home
from gateway.kits.skills import SHELF, library
from runtime.skills.install import install
from runtime.skills.skill import Broken, SkillProblem, one_line
from runtime.skills.source import opened


def show(home: Home, options: argparse.Namespace) -> None:
    try:
        config = load(home)
    except Fatal:  # this shell may lack the secrets that the bot runs with
        config = None
    found = library(home, config).find(None)
    rows = [
        [name, skill.category, one_line(skill.where, 100), one_line(skill.description, 60)]
        for name, skill in sorted(found.skills.items())
    ]
    if rows:
        print_table(["NAME", "CATEGORY", "FOLDER", "DESCRIPTION"], rows)
    else:
        print("No skills are installed. Add some with: peergate skills add FOLDER_OR_GIT_URL")
    _report(found.broken)


def add(home: Home, options: argparse.Namespace) -> None:
    try:
        with home.lock("skills"), opened(options.source) as source:
            installed = install(source, home.path / SHELF, options.force)
    except SkillProblem as problem:
        raise Fatal(f"Nothing was installed: {problem}.") from None
    except OSError as error:
        raise Fatal(f"Cannot install: {error}.") from None
    _report(installed.skipped)
    if not installed.skills:
        raise Fatal("Nothing was installed.")
    names = ", ".join(skill.name for skill in installed.skills)
    print(f"Installed in {home.path / SHELF}, for the next message: {names}")


def _report(skipped: Iterable[Broken]) -> None:
    for broken in skipped:
        print(f"Skipped {broken.where}: {broken.cause}", file=sys.stderr)
