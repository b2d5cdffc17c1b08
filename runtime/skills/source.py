"""Where skills are installed from: a folder, or a git URL."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from runtime.redact import without_logins
from runtime.skills.skill import SkillProblem, one_line

_SECONDS = 300
_PROTOCOLS = ("https", "http", "ssh", "git", "file")  # never `ext`, which runs a command
_URL = re.compile(rf"({'|'.join(_PROTOCOLS)})://[^-].*|\w[\w.-]*@\w[\w.-]*:.+")
# What a browser shows for a folder of a repository on GitHub or GitLab.
_TREE = re.compile(r"(https?://[^/]+/[^/]+/.+?)(?:/-)?/tree/([^/?#]+)/?([^?#]*).*")


class Source(NamedTuple):
    root: Path  # real; no link may lead out of it
    start: Path  # where in it to look for skills


@contextlib.contextmanager
def opened(given: str) -> Iterator[Source]:
    if given and os.path.isdir(given):  # noqa: PTH112 - a long URL is no error here
        yield Source(folder := Path(given).resolve(), folder)
        return
    if not _URL.fullmatch(given):
        raise SkillProblem(f"{_shown(given)} is neither a folder nor a git URL")
    tree = _TREE.fullmatch(given.replace("%00", ""))
    url, branch, inside = (tree[1], unquote(tree[2]), unquote(tree[3])) if tree else (given, "", "")
    with tempfile.TemporaryDirectory(prefix="peergate-skills-") as scratch:
        # A skill at the top of the repository may have no name but its folder's.
        name = re.split(r"[/:]", url.rstrip("/").removesuffix(".git"))[-1].strip(".")
        root = Path(scratch).resolve() / (name or "repository")
        _clone(url, branch, root)
        start = Path(os.path.realpath(root / inside))
        if not (start.is_relative_to(root) and start.is_dir()):
            raise SkillProblem(f"the repository has no folder {_shown(inside)}")
        yield Source(root, start)


def _clone(url: str, branch: str, target: Path) -> None:
    if not shutil.which("git"):
        raise SkillProblem("git is not installed. Install it, or give a folder")
    environment = os.environ | {"GIT_ALLOW_PROTOCOL": ":".join(_PROTOCOLS)}
    if not sys.stdin.isatty():
        environment["GIT_TERMINAL_PROMPT"] = "0"
    options = ["--quiet", "--depth=1", "--no-recurse-submodules"]
    options += [f"--branch={branch}"] if branch else []
    try:
        done = subprocess.run(
            ["git", "clone", *options, "--", url, target],
            env=environment,
            capture_output=True,
            errors="replace",
            timeout=_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise SkillProblem(f"git did not finish in {_SECONDS} s") from None
    if done.returncode:
        raise SkillProblem(f"git could not fetch {_shown(url)}: {_shown(done.stderr)}")


def _shown(text: str) -> str:
    return one_line(without_logins(text), 600).removesuffix(".")
