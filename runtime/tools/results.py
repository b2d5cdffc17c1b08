"""A result that is too long for the model: all of it in a file, and its two ends in the request."""

import hashlib
import logging
from dataclasses import dataclass
from pathlib import Path

from runtime.workspace import MAX_FILE, FileProblem, Workspace

log = logging.getLogger(__name__)

_END = 10_000  # characters; errors and totals tend to come last
_MOST_FILES = 200


@dataclass(frozen=True, slots=True)
class Results:
    """One peer's. Tools can read the folder and not write to it, so no checkpoint covers it."""

    folder: Path
    limit: int  # bytes; the oldest go

    def keep(self, text: str) -> str:
        """Return where it is, worded for the model. Blocks."""
        data = text.replace("\0", "␀").encode(errors="replace")  # or it would not be read as text
        name = f"{hashlib.sha256(data).hexdigest()[:12]}.txt"
        path, what = self.folder / name, "All of it is"
        if len(data) > (most := min(self.limit, MAX_FILE)):
            data, what = (
                data[:most].decode(errors="ignore").encode(),
                f"Its first {most >> 20} MB are",
            )
        files = Workspace(self.folder)
        try:
            with files.locked(name):
                self._make_room(len(data), path)
                files.write(name, data)
        except (FileProblem, OSError) as error:
            log.error("Cannot keep a result in %s: %s", self.folder, error)
            return "It could not be saved."
        return f"{what} in {path}, to read or search."

    def _make_room(self, size: int, path: Path) -> None:
        others = [(each.stat(), each) for each in self.folder.glob("*") if each != path]
        others.sort(key=lambda pair: pair[0].st_mtime_ns, reverse=True)
        for count, (found, each) in enumerate(others, 2):
            size += found.st_size
            if size > self.limit or count > _MOST_FILES:
                each.unlink()


def in_part(text: str, where: str = "") -> str:
    line = text.count("\n", 0, _END) + 1
    gap = f"{len(text) - 2 * _END:,} characters left out, from line {line}. {where}".strip()
    return f"{text[:_END]}\n[{gap}]\n{text[-_END:]}"
