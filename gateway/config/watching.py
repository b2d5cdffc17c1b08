"""Reads the configuration, and knows whether a file that it came from has changed since."""

from pathlib import Path

from gateway.config.load import load
from gateway.config.model import Config
from gateway.config.variables import Stamp, Variables, env_file, stamp
from gateway.home import Home


class Sources:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._read: dict[Path, Stamp] = {}  # each as it was just before it was last read

    def read(self) -> Config:
        """Blocks. After a failure, the files that the last good one used are still watched."""
        own = {path: stamp(path) for path in (self._home.config, env_file(self._home))}
        self._read = self.now() | own
        variables = Variables(self._home)
        try:
            config = load(self._home, variables)
        finally:
            self._read = self._read | variables.files
        self._read = own | variables.files
        return config

    def now(self) -> dict[Path, Stamp]:
        return {path: stamp(path) for path in self._read}

    def changed(self) -> bool:
        return self.now() != self._read

    def filled(self) -> set[Path]:
        """Those that were there, and not empty."""
        return {path for path, seen in self._read.items() if seen.size}
