"""MEMORY.md as people save it."""

import random

import pytest

from runtime.memory.extraction import one_line
from runtime.memory.zones import MemoryFile
from runtime.workspace import MEMORY, FileProblem


@pytest.fixture
def placed(tmp_path):
    """Where a person puts the file."""
    (tmp_path / "workspace").mkdir()
    return tmp_path / "workspace" / "MEMORY.md"


def test_a_file_that_was_there_first_is_taken_over_as_it_was_saved(tmp_path, placed):
    own = "\ufeff# Notes\r\n**[user]**\r\nCall me 小安\r\n\r\n".encode()
    placed.write_bytes(own + b"[Agent]\r\nOld\r\n")
    file = MemoryFile(tmp_path)
    file.show(["New"])
    assert placed.read_bytes().startswith(own)
    assert "- New" in placed.read_text()
    assert "Old" not in placed.read_text()
    assert "Old" in next(placed.parent.glob("MEMORY.set-aside-*")).read_text()
    placed.write_text(placed.read_text().replace("小安", "Annie"))
    file.pin("No emoji")
    assert file.user_lines() == ["# Notes", "Call me Annie", "- No emoji"]


def test_another_encoding_is_named_and_left_alone(tmp_path, placed):
    placed.write_bytes(data := "[User]\n叫我小安".encode("gbk"))
    with pytest.raises(FileProblem, match="UTF-8"):
        MemoryFile(tmp_path).show(["New"])
    assert placed.read_bytes() == data


def test_no_memory_changes_the_user_zone(tmp_path):
    pieces = ["[User]", "[Agent]", "## ", "\n", "\r", "\u2028", "\x85", "\ufeff", "- ", "x", "-->"]
    chance, file, pinned = random.Random(3), MemoryFile(tmp_path), {}
    for _ in range(60):
        line = one_line("".join(chance.choices(pieces, k=6))) + "."
        match chance.randrange(4):
            case 0:
                file.pin(line)
                pinned[f"- {line}"] = None
            case 1 if pinned:
                file.unpin(pinned.popitem()[0])
            case _:
                file.show([line])
                assert f"- {line}\n" in (tmp_path / MEMORY).read_text()
        assert file.user_lines() == list(pinned)
