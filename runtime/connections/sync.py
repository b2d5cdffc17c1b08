"""Keeps a clone in step with its upstream branch. Everything here blocks.

A merge is worked out apart from the folder, so no note ever holds conflict markers and no merge is
ever left open. Nothing is forced or rewritten. Each step can be killed, and the next sync goes on.
"""

import contextlib
import fcntl
import hashlib
import os
import posixpath
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from runtime.connections.text import one_line
from runtime.redact import without_logins
from runtime.tools.tool import ToolError
from runtime.workspace import SCRATCH

_ARRIVING = "refs/peergate/arriving"  # a commit whose files are being put into the folder
_TRIES = 3
_LOCAL_SECONDS = 120
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false"),
    *("core.fsync=committed", "core.safecrlf=false", "submodule.recurse=false"),
    *("gc.autoDetach=false", "maintenance.autoDetach=false", "merge.directoryRenames=false"),
    *("push.default=upstream", "protocol.ext.allow=never"),
)
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class _Failed(Exception):
    """Why it is not synced."""


class Clone:
    def __init__(self, root: Path, seconds: float) -> None:
        self._root, self._folder, self._seconds = root, root / ".git", seconds
        self._lock = -1
        self._news = self._folder / "peergate-news"  # a conflict is still told of after a kill
        self._tried: float | None = None
        self._trouble = ""

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps out other gateways, and waits for a git that outlived a killed one."""
        try:
            file = (self._folder / "peergate-sync").open("a")
        except OSError as error:
            raise ToolError(f"The vault's .git cannot be used: {error.strerror}.") from None
        with file:
            fcntl.flock(file, fcntl.LOCK_EX)
            self._lock = file.fileno()
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)

    def sync(self, unless_within: float = 0) -> None:
        """Inside `held`. What happened is for `report` to say."""
        if self._tried is not None and time.monotonic() - self._tried < unless_within:
            return
        try:
            self._sync()
            self._trouble = ""
        except _Failed as failure:
            self._trouble = str(failure)
        except OSError as error:
            self._trouble = f"git cannot be run: {error.strerror}"
        self._tried = time.monotonic()

    def report(self) -> list[str]:
        news: list[str] = []
        with contextlib.suppress(FileNotFoundError):
            news += dict.fromkeys(os.fsdecode(self._news.read_bytes()).split("\0")[:-1])
            self._news.unlink()
        if len(news) > 10:
            news[10:] = [f"{len(news) - 10} more conflicts: search for names with (conflict."]
        if self._trouble:
            news.append(
                f"Not synced ({self._trouble}). Notes may be out of date. Changes are kept here, "
                "and sent when the vault is next used and the sync works."
            )
        return news

    def _sync(self) -> None:
        if os.fstat(self._lock).st_size:  # the last git was killed, and could not tidy up
            for lock in (*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")):
                lock.unlink(missing_ok=True)
        self._check()
        if target := self._commit_at(_ARRIVING):
            self._resume(target)
        for tries_left in reversed(range(_TRIES)):
            self._commit()
            self._git("fetch", "--quiet", "--no-auto-gc", remote=True)
            theirs = self._commit_at("@{upstream}")
            if theirs and not self._holds("HEAD", theirs):
                self._commit()  # an editor may have saved during the fetch
                self._spare_ignored(theirs)
                self._arrive(theirs if self._holds(theirs, "HEAD") else self._merge(theirs))
            if theirs == self._commit_at("HEAD"):
                return
            try:
                self._git("push", "--quiet", "--no-signed", remote=True)
                return
            except _Failed as failure:  # another device may have pushed just now
                if not tries_left or "rejected" not in str(failure):
                    raise

    def _check(self) -> None:
        if any((self._folder / name).exists() for name in _UNFINISHED) or self._git(
            "ls-files", "-u"
        ):
            raise _Failed("somebody has left a merge or a rebase unfinished in the vault")
        if (self._folder / "lfs/objects").exists():
            raise _Failed("the vault uses Git LFS, whose files only a hook would send")
        branch = self._git("branch", "--show-current").strip()
        if not (branch and self._git("config", f"branch.{branch}.merge", fine=1)):
            raise _Failed("the vault is on no branch with an upstream; `git push -u` sets one")

    def _commit(self) -> None:
        self._stage()
        if self._git("diff", "--cached", "--name-only") or not self._commit_at("HEAD"):
            self._git("commit", "--quiet", "--allow-empty", "--message=Update notes")

    def _stage(self) -> None:
        self._git("add", "--all", "--", ".", f":(exclude,glob)**/{SCRATCH}*")

    def _spare_ignored(self, theirs: str) -> None:
        """Git would overwrite an ignored file without a word, and it is in no commit."""
        if added := self._paths("diff-tree", "-r", "--diff-filter=A", "HEAD", theirs):
            ignored = self._git("ls-files", "-z", "--others", "--ignored", "--exclude-standard")
            if both := added.intersection(ignored.split("\0")):
                raise _Failed(f"{min(both)} is ignored here and exists upstream; move it away")

    def _merge(self, theirs: str) -> str:
        """Where both changed the same lines, theirs keeps the name, and ours goes beside it."""
        options = ("--write-tree", "-z", "--no-messages", "--allow-unrelated-histories")
        tree, *entries = self._git("merge-tree", *options, "HEAD", theirs, fine=1).split("\0")
        conflicts: dict[str, dict[str, str]] = {}  # by path and side: a mode and a blob
        for entry in filter(None, entries):
            facts, _, path = entry.partition("\t")
            conflicts.setdefault(path, {})[facts[-1]] = facts[:-2]
        changes = ""
        for path, sides in conflicts.items():
            here, there = sides.get("2"), sides.get("3")
            if here and there and here != there:
                copy = _beside(path, here)
                changes += f"{there}\t{path}\0{here}\t{copy}\0"
                self._tell_of(path, copy)
            elif here or there:
                self._tell(
                    f"Conflict: {path} was changed in one place, and moved or deleted in another. "
                    "It is kept. Tell the person."
                )
        if changes:
            index = self._folder / "peergate-index"
            self._git("read-tree", tree, index=index)
            self._git("update-index", "-z", "--index-info", given=changes, index=index)
            tree = self._git("write-tree", index=index).strip()
        return self._git(
            "commit-tree", "-p", "HEAD", "-p", theirs, "-m", "Merge notes", tree
        ).strip()

    def _arrive(self, target: str) -> None:
        self._git("update-ref", _ARRIVING, target)
        self._git("read-tree", "-m", "-u", "HEAD", target)  # it refuses to overwrite an edit
        self._git("update-ref", "-m", "peergate: sync", "HEAD", target)
        self._git("update-ref", "-d", _ARRIVING)

    def _resume(self, target: str) -> None:
        """Some files arrived, and one may be cut short. Committed, that would pass for an edit."""
        if not self._holds(target, "HEAD"):  # somebody has committed since
            self._git("update-ref", "-d", _ARRIVING)
            return
        self._stage()
        due = self._paths("diff-tree", "-r", "HEAD", target)
        touched = self._paths("diff-index", "--cached", "--diff-filter=d", "HEAD")
        unlike = self._paths("diff-index", "--cached", target)
        for path in sorted(due & touched):
            file = self._root / path
            if path in unlike and (found := file.lstat()).st_size:
                copy = _beside(path, str(found))
                file.rename(self._root / copy)
                self._tell_of(path, copy)
            else:
                file.unlink()
        self._git("reset", "--quiet", "--refresh")
        self._arrive(target)

    def _tell_of(self, path: str, copy: str) -> None:
        self._tell(
            f"Conflict: {path} was also changed elsewhere, and now holds that version. The one "
            f"from here is kept as {copy}. Tell the person."
        )

    def _tell(self, news: str) -> None:
        with self._news.open("ab") as file:
            file.write(os.fsencode(f"{news}\0"))

    def _paths(self, command: str, *arguments: str) -> set[str]:
        return set(self._git(command, "--name-only", "-z", *arguments).split("\0")) - {""}

    def _commit_at(self, name: str) -> str:
        with contextlib.suppress(_Failed):
            return self._git("rev-parse", "--quiet", "--verify", name).strip()
        return ""

    def _holds(self, commit: str, other: str) -> bool:
        return not self._git("rev-list", "--max-count=1", other, f"^{commit}", "--")

    def _git(
        self,
        *arguments: str,
        fine: int = 0,  # a further exit status that is no failure
        remote: bool = False,
        given: str = "",
        index: Path | None = None,
    ) -> str:
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        environment |= {"GIT_DIR": str(self._folder), "GIT_WORK_TREE": str(self._root)}
        environment["GIT_INDEX_FILE"] = str(index or self._folder / "index")
        for role in ("AUTHOR", "COMMITTER"):
            environment.setdefault(f"GIT_{role}_NAME", "Peergate")
            environment.setdefault(f"GIT_{role}_EMAIL", "peergate@localhost")
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        seconds, pipe = self._seconds if remote else _LOCAL_SECONDS, subprocess.PIPE
        os.ftruncate(self._lock, 1)  # until it has ended by itself
        with subprocess.Popen(
            ["git", *settings, *arguments],
            cwd=self._root,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,  # ssh then has no terminal to ask on
            pass_fds=() if remote else (self._lock,),  # a credential daemon would keep it for ever
        ) as process:
            try:
                output, errors = process.communicate(os.fsencode(given), seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                raise _Failed(f"git {arguments[0]} took over {seconds:g} s") from None
        if process.returncode >= 0:
            os.ftruncate(self._lock, 0)
        if process.returncode not in (0, fine) or (process.returncode and errors and not output):
            said = without_logins(errors.decode(errors="replace"))
            said = "it needs git 2.38 or later" if process.returncode == 129 else said
            raise _Failed(
                f"git {arguments[0]}: {one_line(said.replace(f'{self._root}/', ''), 400)}"
            )
        return os.fsdecode(output)


def _beside(path: str, content: str) -> str:
    """The same for the same content, so that a second try makes no second copy."""
    folder, name = posixpath.split(path)
    stem, suffix = posixpath.splitext(name)
    stem = os.fsencode(stem)[:200].decode(errors="ignore")  # a name has 255 bytes at most
    mark = hashlib.sha256(content.encode()).hexdigest()[:8]
    return posixpath.join(folder, f"{stem} (conflict {mark}){suffix}")
