"""Each test runs under both sandboxes, as root and as an ordinary user."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil
import pytest

from runtime.sandbox.job import Limits
from runtime.workspace import Workspace

ROOT = Path(__file__).parents[2]
USER = 65532  # as in the image: it has no name and no home


class Ran(NamedTuple):
    output: str
    status: int | None
    reason: str


class Shell:
    """Ann's, on a machine where all that she must not reach belongs to the same user as she."""

    def __init__(self, gateway, kind, user, folder):
        self.gateway, self.kind, self.user, self.folder = gateway, kind, user, folder
        self.own, self.other = (folder / f"home/peers/{n}/workspace" for n in (1, 2))
        self.config, self.diary = folder / "home/config.toml", self.other / "diary.txt"
        for path in (self.own, self.other):
            path.mkdir(parents=True)
        for path in (self.config, self.diary):
            path.write_text("hush")

    def __call__(self, command, limits=Limits(), allow=None, seconds=60, **workspace):  # noqa: B008
        if self.user != os.getuid():
            subprocess.run(["chown", "-hR", f"{self.user}:{self.user}", self.folder], check=True)
        request = (command, Workspace(self.own, **workspace), limits, allow, seconds)
        pickle.dump(request, self.gateway.stdin)
        self.gateway.stdin.flush()
        ran = Ran(*pickle.load(self.gateway.stdout))
        print(ran.output[:3000], ran[1:])
        return ran

    def succeeding(self, commands, **options):
        """Those of the commands that succeed."""
        lines = [f"({command}) >&2 && echo 'ok {n}'" for n, command in enumerate(commands)]
        ran = self("\n".join([*lines, "echo finished"]), **options)
        said = ran.output.splitlines()
        assert said[-1] == "finished"
        assert "hush" not in ran.output
        return [command for n, command in enumerate(commands) if f"ok {n}" in said]

    def survivors(self):
        everyone = psutil.process_iter(["cwd", "cmdline"])
        return [p.info for p in everyone if p.info["cwd"] == str(self.own)]


@pytest.fixture(scope="package")
def readable_copy():
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "runtime", f"{folder}/runtime")
        shutil.copytree(Path(find_spec("py_landlock").origin).parent, f"{folder}/py_landlock")
        for file in (find_spec("pyseccomp").origin, ROOT / "tests/standins/sandboxed.py"):
            shutil.copy(file, folder)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        if os.getuid() == 0:
            subprocess.run(["chown", "-R", str(USER), folder], check=True)  # for its bytecode
        yield folder


@pytest.fixture(
    scope="package",
    params=[(kind, who) for kind in ("landlock", "bubblewrap") for who in ("user", "root")],
    ids="-".join,
)
def launcher(request, readable_copy):
    kind, who = request.param
    python, user, account = sys.executable, os.getuid(), {}
    if who == "root" and user != 0:
        pytest.skip("only root can test the sandbox as root")
    if who == "user" and user == 0:
        python, user = "/usr/bin/python3", USER
        account = {"user": USER, "group": USER, "extra_groups": []}
    with subprocess.Popen(
        [python, f"{readable_copy}/sandboxed.py", kind, "hush"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={"PATH": os.environ["PATH"], "SECRET": "hush"},
        cwd="/",
        **account,
    ) as process:
        yield process, kind, user


@pytest.fixture
def shell(launcher):
    # Not in /tmp, where bubblewrap's own /tmp would let a shell make files of the same names.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Shell(*launcher, Path(folder).resolve())
