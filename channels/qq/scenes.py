"""The four places where a QQ bot talks. Each has its own routes, ids and reply window."""

import time
from enum import StrEnum
from typing import Literal

from channels.events import Chat, Ticket
from channels.outgoing import Stub


class Scene(StrEnum):
    """The first part of an id. A person has the id of their private chat everywhere."""

    USER = "user"
    GROUP = "group"
    CHANNEL = "channel"  # of a guild
    GUILD_USER = "guilduser"

    @property
    def in_guild(self) -> bool:
        return self in (Scene.CHANNEL, Scene.GUILD_USER)

    def address(self, qq_id: str) -> str:
        if not qq_id:
            raise ValueError(f"the {self} has no id")
        return f"{self}:{qq_id}"

    def chat(self, qq_id: str) -> Chat:
        return Chat(self.address(qq_id), is_group=self in (Scene.GROUP, Scene.CHANNEL))

    def ticket(self, field: Literal["msg_id", "event_id"], qq_id: str) -> Ticket:
        """Timed from its arrival: QQ refuses a late reply, and this host's clock may be wrong."""
        sends, minutes = _WINDOWS[self]
        return Ticket(f"{field} {qq_id}", sends, time.time() + minutes * 60)


# Replies to one event, and the minutes they may take. Guilds do not count them.
_WINDOWS = {
    Scene.USER: (4, 60),
    Scene.GROUP: (5, 5),
    Scene.CHANNEL: (1000, 5),
    Scene.GUILD_USER: (1000, 5),
}
_SCENES = {scene.value: scene for scene in Scene}


def locate(address: str) -> tuple[Scene, str]:
    """The scene, and the id that QQ knows it by."""
    scene, _, qq_id = address.partition(":")
    return _SCENES.get(scene, Scene.USER), qq_id


def in_reply(stub: Stub | None) -> dict[str, object]:
    """The fields that make a send a reply. Without them it is proactive."""
    if stub is None:
        return {"msg_seq": None}
    field, _, qq_id = stub.token.partition(" ")
    return {field: qq_id, "msg_seq": stub.number}
