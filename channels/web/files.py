"""The files of one chat, in a folder of its peer's that no tool can reach. All of it blocks."""

import contextlib
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from channels.web.transcript import File

MAX_FILE = 50 << 20
MAX_ATTACHED = 10  # to one message
MAX_KEPT = MAX_ATTACHED * MAX_FILE
FILE_ID = "[0-9a-f]{24}"

_MAX_COUNT = 1000
# By content, and only what a browser draws without running anything: so no SVG.
_PICTURES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}


@dataclass(frozen=True)
class Shelf:
    folder: Path

    def begin(self) -> IO[bytes]:
        """A file that is removed when closed, unless it has been kept."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return tempfile.NamedTemporaryFile(dir=self.folder, suffix=".part")

    def keep(self, part: IO[bytes], file_id: str) -> None:
        part.flush()
        os.fsync(part.fileno())
        with contextlib.suppress(FileExistsError):  # from an earlier try at the same send
            os.link(part.name, self.folder / file_id)
        self._trim(Path(part.name).name)

    def write(self, file_id: str, name: str, data: bytes) -> File:
        with self.begin() as part:
            part.write(data)
            self.keep(part, file_id)
        return self.describe(file_id, name)

    def describe(self, file_id: str, name: str) -> File:
        size = (self.folder / file_id).stat().st_size
        return File(file_id, name, size, self.picture_type(file_id) is not None)

    def picture_type(self, file_id: str) -> str | None:
        with (self.folder / file_id).open("rb") as file:
            start = file.read(12)
        return next((kind for magic, kind in _PICTURES.items() if re.match(magic, start)), None)

    def _trim(self, twin: str) -> None:
        """The oldest go first, and with them any part that a killed process left."""
        found = []
        for path in self.folder.iterdir():
            with contextlib.suppress(FileNotFoundError):  # another upload has just ended
                if path.name != twin:
                    found.append(((stat := path.stat()).st_mtime, stat.st_size, path))
        total = 0
        for count, (_, size, path) in enumerate(sorted(found, reverse=True), 1):
            total += size
            if total > MAX_KEPT or count > _MAX_COUNT:
                path.unlink(missing_ok=True)
