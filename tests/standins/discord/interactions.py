"""A press, a submitted modal or a command, and the one response that it takes."""

import time
import uuid

from . import routes, rules
from .chats import APPLICATION, EPHEMERAL
from .rules import ApiError, require

COMMAND, PRESS, AUTOCOMPLETE, SUBMIT = 2, 3, 4, 5
_RESPONSES = {COMMAND: (4, 5, 9), PRESS: (4, 5, 6, 7, 9), AUTOCOMPLETE: (8,), SUBMIT: (4, 5, 6, 7)}
_DEADLINE = 3  # seconds


class Interaction:
    def __init__(self, person, chat, kind, data, card=None):
        self._discord = discord = chat.platform
        self.kind, self.chat, self.token = kind, chat, f"aW50{uuid.uuid4().hex}"
        self.notice, self.private, self.data = "", False, None
        self._began, self._answered = time.monotonic(), False
        wire = {"id": discord.new_id(), "application_id": APPLICATION, "token": self.token}
        wire |= {"type": kind, "data": data, "version": 1, "locale": person.locale}
        wire |= {"channel": chat.wire(), "context": 0 if chat.server else 1} | chat.server
        wire |= {"member": {"user": person.user}} if chat.server else {"user": person.user}
        discord.interactions[wire["id"]] = self
        discord.socket.dispatch(
            "INTERACTION_CREATE", wire | ({"message": card.wire()} if card else {})
        )

    def __await__(self):
        return self._response().__await__()

    async def _response(self):
        await self.chat.wait(lambda: self._answered, "the response to an interaction")
        return self

    def respond(self, body):
        if self._answered:
            raise ApiError(400, 40060, "Interaction has already been acknowledged")
        if self._discord.validate and time.monotonic() - self._began > _DEADLINE:
            raise ApiError(404, 10062, "Unknown interaction")
        require(body["type"] in _RESPONSES[self.kind], "not a response to this interaction")
        self.data = data = body.get("data")
        if body["type"] == 4:
            fields = routes.drawn(self._discord, data)
            require(not fields["pings"], "the response pings")
            self.notice, self.private = fields["text"], bool(data.get("flags", 0) & EPHEMERAL)
        elif body["type"] == 8:
            rules.check_choices(data["choices"])
        elif body["type"] == 9:
            rules.check_modal(data)
        self._answered = True
        self.chat.notify()


def filled(control, answer):
    """What the app submits for one input. With no answer, that is what it held at first."""
    kind = control["type"]
    given = {"type": kind, "custom_id": control["custom_id"]}
    if kind == 23:
        return given | {"value": bool(control.get("default")) if answer is None else answer}
    if kind == 4:
        value = control.get("value") or "" if answer is None else answer
        assert control["style"] == 2 or "\n" not in value, "a short input holds one line"
        chosen = value
    else:
        by_label = {option["label"]: option["value"] for option in control["options"]}
        preset = [option["label"] for option in control["options"] if option.get("default")]
        labels = preset if answer is None else [answer] if isinstance(answer, str) else answer
        chosen = [by_label[label] for label in labels]
        assert len(chosen) <= control.get("max_values", len(by_label) if kind == 22 else 1)
        value = chosen[0] if chosen else None
    assert chosen or not control.get("required", True), "the app submits no empty required input"
    return given | ({"value": value} if kind in (4, 21) else {"values": chosen})
