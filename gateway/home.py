"""The folder that holds a gateway's configuration and data."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runtime.saved import encoding_of


class Fatal(Exception):
    """The program cannot go on. The text tells the operator why, and what to do."""


class Running(Fatal):
    """Another process has the home."""


@dataclass(frozen=True)
class Home:
    path: Path
    trial: Path | None = None  # a file that stands in for the configuration

    @classmethod
    def from_environment(cls) -> "Home":
        path = Path(os.path.expanduser(os.environ.get("PEERGATE_HOME") or "~/.peergate"))  # noqa: PTH111
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            # The home itself may be a volume that others can enter.
            (path / "peers").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise Fatal(f"Cannot use {path} as the home: {error.strerror}.") from None
        return cls(path.resolve())

    @property
    def config(self) -> Path:
        return self.trial or self.path / "config.toml"

    @property
    def database(self) -> Path:
        return self.path / "peergate.db"

    @property
    def cluster(self) -> Path:
        return self.path / "cluster"

    @property
    def token(self) -> str:
        """Of the cluster that it belongs to, if any."""
        try:
            return (self.cluster / "token").read_text(errors="replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            return ""
        except OSError as error:
            raise Fatal(f"Cannot read {error.filename}: {error.strerror}.") from None

    @property
    def roles(self) -> Path:
        return self.path / "roles"

    @property
    def last_vendor(self) -> str:
        """The preset that it last ran with."""
        try:
            return (self.path / "vendor").read_text(errors="replace").strip()
        except OSError:
            return ""

    def keep_vendor(self, preset: str) -> None:
        if preset != self.last_vendor:
            with contextlib.suppress(OSError):  # the database reports a home that is not writable
                (self.path / "vendor").write_text(preset)

    def peer(self, peer_id: int) -> Path:
        """All of a peer's files are under this folder."""
        return self.path.joinpath("peers", str(peer_id))

    def add_to_config(self, text: str) -> None:
        """All of it or none. A new file is private."""
        try:
            descriptor = os.open(self.config, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
            with os.fdopen(descriptor, "wb", buffering=0) as file:
                size = os.fstat(descriptor).st_size
                data = text.encode(encoding_of(os.pread(descriptor, 2, 0)))
                if file.write(data) < len(data):
                    file.truncate(size)
                    raise Fatal(f"Cannot write {self.config}: the disk is full.")
        except OSError as error:
            raise Fatal(f"Cannot write {self.config}: {error.strerror}.") from None

    def replace_config(self, data: bytes) -> None:
        """All of it or none, and private from the start. A link to the file stays a link."""
        real = self.config.resolve()
        with self._drafted(real.parent, data) as draft:
            if os.geteuid() == 0:  # under sudo, the bot's own user must still be able to read it
                owner = (real if real.exists() else self.path).stat()
                with contextlib.suppress(PermissionError):  # as in a container with no rights
                    os.chown(draft, owner.st_uid, owner.st_gid)
            draft.replace(real)

    @contextlib.contextmanager
    def trying(self, text: str) -> Iterator["Home"]:
        """This home as it would be with another configuration."""
        with self._drafted(self.path, text.encode()) as draft:
            yield Home(self.path, draft)

    @contextlib.contextmanager
    def _drafted(self, folder: Path, data: bytes) -> Iterator[Path]:
        draft = folder / f".config-{os.urandom(6).hex()}.tmp"
        try:
            with os.fdopen(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
            ) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            yield draft
        except OSError as error:
            raise Fatal(f"Cannot write {self.config}: {error.strerror}.") from None
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()

    @contextlib.contextmanager
    def lock(self, command: str, shared: bool = False) -> Iterator[None]:
        """Held until the process ends, however it ends."""
        with (self.path / f"{command}.lock").open("a+") as file:
            try:
                fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
            except BlockingIOError:
                raise Running(
                    f"Another `peergate {command}` is already running on {self.path}. "
                    "Stop it, or set PEERGATE_HOME to another folder."
                ) from None
            except OSError as error:
                raise Fatal(f"Files cannot be locked in {self.path}: {error.strerror}.") from None
            yield
