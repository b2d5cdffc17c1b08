"""What the processes that serve one web chat share, besides its notes."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager, nullcontext
from zlib import crc32

from channels.protocol import Others


def sign(chat: str) -> bytes:
    """Too short to name anyone. Two chats with the same wake each other's pages, and no more."""
    return crc32(chat.encode()).to_bytes(4)[:2]


class Company:
    def __init__(self) -> None:
        self.others: Others | None = None
        self.channel = ""

    def stir(self, chat: str) -> None:
        if self.others:
            self.others.tell(f"web {self.channel}", sign(chat))

    def stirring(self, wake: Callable[[bytes], None]) -> AbstractContextManager[None]:
        return self.others.hearing(f"web {self.channel}", wake) if self.others else nullcontext()

    def place(self, account: str, most: int) -> AbstractAsyncContextManager[bool]:
        name = f"web {self.channel} {account}"
        return self.others.place(name, most) if self.others else nullcontext(True)
