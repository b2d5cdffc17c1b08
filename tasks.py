"""Sets up `.venv` with nothing but Python, then runs Peergate or its checks.

python3 tasks.py run             serve; any other `peergate` command works too
python3 tasks.py test            lint, types, import contract and tests
python3 tasks.py test ARGS...    pytest alone, with these arguments; a folder runs in parallel
python3 tasks.py bench [NAME...] timings of every platform and feature; --help lists the names
"""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / "bin"

CHECKS = [["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"]]
# More workers than cores, since a test spends much of its time waiting.
PARALLEL = ["-n", 2 * min(os.cpu_count() or 1, 8), "--dist", "worksteal"]
# What the tests need of a Debian system, beside Python's own packages.
SYSTEM = ["bubblewrap", "chromium", "curl", "fonts-noto-cjk", "git", "libseccomp2", "npm"]
SYSTEM += ["postgresql", "python3", "redis-tools"]  # which has Redis's server, but no service
# The tests start PostgreSQL themselves. While this file is there, installing it makes no cluster.
NO_CLUSTER = "/etc/postgresql-common/createcluster.d/peergate-tests.conf"
INSTALL = f"""set -e
trap 'rm -f {NO_CLUSTER}' EXIT
trap exit INT TERM HUP
mkdir -p {Path(NO_CLUSTER).parent}
echo 'create_main_cluster = false' > {NO_CLUSTER}
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --yes --no-install-recommends "$@"
"""


def call(*command: object) -> None:
    status = subprocess.call([str(word) for word in command], cwd=ROOT)
    if status:
        sys.exit(status)


def together(*jobs: Callable[[], object]) -> None:
    with ThreadPoolExecutor(len(jobs)) as pool:
        for running in [pool.submit(job) for job in jobs]:
            running.result()


def run_each(*commands: list) -> None:
    for program, *options in commands:
        call(BIN / program, *options)


def install(extra: str) -> bool:
    """Install once for each state of the dependency files. Return whether that was now."""
    files = (ROOT / "pyproject.toml").read_bytes() + (ROOT / "constraints.txt").read_bytes()
    digest = hashlib.sha256(files + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed-{extra}"
    if stamp.exists() and stamp.read_text() == digest:
        return False
    print(f"Installing into {VENV}. This takes a minute, once.", file=sys.stderr, flush=True)
    if not (BIN / "pip").exists():
        call(sys.executable, "-m", "venv", "--clear", VENV)
    pip = [BIN / "python", "-m", "pip", "install", "-q", "--no-compile"]  # most is never imported
    call(*pip, "-c", "constraints.txt", "-e", f".[{extra}]")
    stamp.write_text(digest)
    return True


def install_for_tests() -> None:
    """Compile what the tests import, once, or every worker would do it at the same time."""
    if install("test"):
        collect = [BIN / "pytest", "--collect-only"]  # the run itself reports any failure
        preload = [BIN / "python", "-c", "import tests.standins.preloaded"]
        quietly = functools.partial(subprocess.run, cwd=ROOT, capture_output=True)
        together(lambda: quietly(collect), lambda: quietly(preload))


def install_system() -> None:
    """Elsewhere than on Debian's kin, a test that lacks one of these fails and names it."""
    if not shutil.which("apt-get"):
        return

    def has(package: str) -> bool:
        query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", package]
        return subprocess.run(query, capture_output=True, text=True).stdout == "installed"

    missing = [name for name in SYSTEM if not (has(name) or (name == "npm" and shutil.which(name)))]
    if missing:
        print(f"The tests need these packages: {' '.join(missing)}", file=sys.stderr, flush=True)
        if os.geteuid() and not shutil.which("sudo"):
            sys.exit("There is no sudo here, so install them as root and try again.")
        call(*(["sudo"] if os.geteuid() else []), "sh", "-c", INSTALL, "sh", *missing)


def names_a_suite(arguments: list) -> bool:
    """A whole folder, with nothing that needs the terminal or the machine to itself."""
    folders = any(word.startswith("tests") and (ROOT / word).is_dir() for word in arguments)
    return folders and not {"-s", "--pdb", "tests/real"} & {word.rstrip("/") for word in arguments}


def main(arguments: list) -> None:
    if not (3, 11) <= sys.version_info < (3, 15):
        sys.exit(f"Peergate needs Python 3.11 to 3.14; this is {sys.version.split()[0]}.")
    if sys.platform == "win32":
        sys.exit("On Windows, run Peergate in Docker (see docs/deployment.md) or in WSL.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile its imports
    if not arguments:
        sys.exit(__doc__)
    if arguments[0] not in ("test", "bench"):
        install("all")
        os.execv(BIN / "peergate", ["peergate", *arguments])
    together(install_system, install_for_tests)
    if arguments[0] == "bench":
        call(BIN / "python", "-m", "tests.bench", *arguments[1:])
    elif arguments[1:]:
        run_each(["pytest", *(PARALLEL if names_a_suite(arguments) else []), *arguments[1:]])
    else:
        together(lambda: run_each(*CHECKS), lambda: run_each(["pytest", *PARALLEL, "--both"]))


if __name__ == "__main__":
    main(sys.argv[1:])
