"""The REST routes that need an access token."""

import json
import time
from dataclasses import dataclass
from typing import NamedTuple

from ..chats import File
from .cards import MAX_REQUEST, read_card, read_text, require
from .chats import Message

ROUTES = {}  # by name: the method, the path, the permission and the handler

# By a message's type: the type that its file must have been uploaded as, and how it is shown.
_MEDIA = {
    "image": ("message", "image"),
    "audio": ("opus", "audio"),
    "media": ("mp4", "video"),
    "file": ("stream", "document"),
}


class Call(NamedTuple):
    name: str
    path: dict
    query: dict
    body: dict
    size: int


@dataclass
class Entity:
    """A CardKit card."""

    card: dict
    sequence: int = 0
    message: Message | None = None


def route(method, path, scope):
    def register(handler):
        ROUTES[handler.__name__] = method, f"/open-apis/{path}", scope, handler
        return handler

    return register


@route("GET", "application/v6/applications/{app}", "application:application:self_manage")
def application(feishu, call):
    require(call.query["lang"], 210503, "lang is required")
    callbacks = ["card.action.trigger"] * feishu.has_card_callback
    info = {"callback_type": "websocket", "subscribed_callbacks": callbacks}
    return {"app": {"online_version_id": "oav_1", "callback_info": info}}


@route(
    "GET",
    "application/v6/applications/{app}/app_versions/oav_1",
    "application:application:self_manage",
)
def version(feishu, call):
    require(call.query["lang"], 210503, "lang is required")
    return {"app_version": {"event_infos": [{"event_type": name} for name in feishu.events]}}


@route("POST", "im/v1/messages", "im:message:send_as_bot")
def send(feishu, call):
    chats = {"chat_id": feishu.chats, "open_id": feishu.private}[call.query["receive_id_type"]]
    require(call.body["receive_id"] in chats, 230034, "The receive_id is invalid")
    return _post(feishu, call, chats[call.body["receive_id"]], None)


@route("POST", "im/v1/messages/{id}/reply", "im:message:send_as_bot")
def reply(feishu, call):
    target = _message(feishu, call)
    if target.chat.opener:
        return _post(feishu, call, target.chat, None)
    if call.body.get("reply_in_thread") or target.chat.of_topics:
        return _post(feishu, call, target.chat.topic_under(target), None)
    return _post(feishu, call, target.chat, target)


def _post(feishu, call, chat, reply_to):
    kind, content, key = call.body["msg_type"], json.loads(call.body["content"]), call.body["uuid"]
    require(len(key) <= 50, 230001, "uuid is too long")
    if key in feishu.sent:
        return {"message_id": feishu.sent[key].id}
    require(not chat.root.forbidden, chat.root.forbidden, "The bot may not write here")
    require(call.size <= (150_000 if kind == "text" else MAX_REQUEST), 230025, "too long")
    entity, fields = None, {}
    if kind == "text":
        fields["shown"] = read_text(content["text"])
    elif kind == "interactive":
        if content.get("type") == "card":
            entity = feishu.entities[content["data"]["card_id"]]
            require(not entity.message, 230099, "a card entity can be sent once")
            content = entity.card
        fields["shown"] = _drawn(feishu, content)
    else:
        uploaded_as, file = feishu.uploads[content["image_key" if kind == "image" else "file_key"]]
        require(uploaded_as == _MEDIA[kind][0], 230055, "The type of file upload does not match")
        fields["file"] = File(file.name, file.data, _MEDIA[kind][1])
    if feishu.validate:
        sends, now = chat.root.recent_sends, time.monotonic()
        require(len(sends) < 5 or now - sends[0] > 1, 230020, "the frequency limit")
        sends.append(now)
    text = fields["shown"].text if "shown" in fields else ""
    message = chat.post(None, kind, content, text=text, reply_to=reply_to, **fields)
    feishu.sent[key] = message
    if entity:
        entity.message = message
    return {"message_id": message.id}


def _drawn(feishu, card):
    require(not feishu.refuses_card(card), 230099, "Failed to create card content, on purpose")
    return read_card(card, feishu.validate)


def _redraw(feishu, message, card):
    shown = _drawn(feishu, card)
    if message:
        message.chat.revise(message, content=card, shown=shown, text=shown.text)


def _message(feishu, call):
    require(message := feishu.messages.get(call.path["id"]), 230001, "no such message")
    require(not message.deleted, 230011, "The message was withdrawn")
    return message


@route("PATCH", "im/v1/messages/{id}", "im:message:update")
def edit(feishu, call):
    message = _message(feishu, call)
    require(message.from_bot and message.kind == "interactive", 230001, "This is NOT a card")
    require(call.size <= MAX_REQUEST, 230025, "too long")
    _redraw(feishu, message, json.loads(call.body["content"]))


@route("GET", "im/v1/messages/{id}", "im:message:readonly")
def get(feishu, call):
    message = feishu.messages[call.path["id"]]
    return {"items": [each.item(call.query) for each in (message, *message.inner)]}


@route("GET", "im/v1/messages", "im:message:readonly")
def history(feishu, call):
    query, size = call.query, int(call.query["page_size"])
    require(query["container_id_type"] == "chat" and size <= 50, 230001, "invalid parameter")
    chat = feishu.chats[query["container_id"]]
    allowed = chat.kind == "p2p" or "im:message.group_msg" in feishu.scopes
    require(allowed, 230027, "Lack of necessary permissions, ext=need scope: im:message.group_msg")
    found = [each for each in chat.history if each.created >= int(query["start_time"]) * 1000]
    start = int(query.get("page_token", 0))
    page = {"items": [each.item(query) for each in found[start : start + size]]}
    return page | {"has_more": start + size < len(found), "page_token": str(start + size)}


@route("GET", "im/v1/messages/{id}/resources/{key}", "im:message:readonly")
def download(feishu, call):
    file = _message(feishu, call).file
    require(file and file.id == call.path["key"], 234003, "File not in message")
    require((call.query["type"] == "image") == (file.kind == "image"), 234001, "wrong type")
    require(len(file.data) <= 100 << 20, 234037, "Downloaded file size exceeds limit")
    return file.data


@route("POST", "im/v1/images", "im:resource")
def upload_image(feishu, call):
    return {"image_key": _upload(feishu, call.body["image_type"], "", call.body["image"], 10)}


@route("POST", "im/v1/files", "im:resource")
def upload_file(feishu, call):
    body = call.body
    return {"file_key": _upload(feishu, body["file_type"], body["file_name"], body["file"], 30)}


def _upload(feishu, kind, name, part, megabytes):
    with part.file:
        file = File(name, part.file.read())
    require(file.data, 234010, "File's size can't be 0")
    require(len(file.data) <= megabytes << 20, 234006, "The file size exceed the max value")
    feishu.uploads[file.id] = kind, file
    return file.id


@route("POST", "im/v1/messages/{id}/reactions", "im:message.reactions:write_only")
def react(feishu, call):
    message, emoji = _message(feishu, call), call.body["reaction_type"]["emoji_type"]
    require(emoji == "Typing", 231001, "reaction type is invalid")
    message.reactions.add(reaction_id := f"{emoji}=={message.id}")
    message.chat.actions.append(emoji)
    message.chat.busy = True
    return {"reaction_id": reaction_id}


@route("DELETE", "im/v1/messages/{id}/reactions/{reaction}", "im:message.reactions:write_only")
def unreact(feishu, call):
    message = _message(feishu, call)
    require(call.path["reaction"] in message.reactions, 231011, "invalid reaction id")
    message.reactions.remove(call.path["reaction"])
    message.chat.busy = False


@route("GET", "im/v1/chats/{id}", "im:chat:read")
def chat(feishu, call):
    return {"name": feishu.chats[call.path["id"]].name}


@route("POST", "contact/v3/users/basic_batch", "contact:user.basic_profile:readonly")
def users(feishu, call):
    asked = call.body["user_ids"]
    return {"users": [{"user_id": each, "name": feishu.private[each].name} for each in asked]}


@route("POST", "cardkit/v1/cards", "cardkit:card:write")
def create_card(feishu, call):
    card_id = str(7 * 10**18 + len(feishu.entities))
    _drawn(feishu, card := _card_json(call, call.body))
    feishu.entities[card_id] = Entity(card)
    return {"card_id": card_id}


@route("PUT", "cardkit/v1/cards/{id}", "cardkit:card:write")
def update_card(feishu, call):
    entity, card = _entity(feishu, call), _card_json(call, call.body["card"])
    # Only the settings route is documented to end streaming.
    card["config"]["streaming_mode"] = entity.card["config"]["streaming_mode"]
    _redraw(feishu, entity.message, card)
    entity.card = card


@route("PATCH", "cardkit/v1/cards/{id}/settings", "cardkit:card:write")
def card_settings(feishu, call):
    entity = _entity(feishu, call)
    entity.card["config"] |= json.loads(call.body["settings"])["config"]
    if entity.message:
        entity.message.shown.streaming = entity.card["config"]["streaming_mode"]


@route("PUT", "cardkit/v1/cards/{id}/elements/{element}/content", "cardkit:card:write")
def stream(feishu, call):
    entity = _entity(feishu, call)
    require(entity.card["config"]["streaming_mode"], 300309, "streaming mode is closed")
    require(call.body["content"] and call.size <= MAX_REQUEST, 200860, "content exceeds limit")
    elements = {each.get("element_id"): each for each in entity.card["body"]["elements"]}
    elements[call.path["element"]]["content"] = call.body["content"]
    _redraw(feishu, entity.message, entity.card)


def _card_json(call, given):
    require(given["type"] == "card_json", 10002, "invalid type")
    require(call.size <= MAX_REQUEST, 200860, "Card content exceeds limit")
    return json.loads(given["data"])


def _entity(feishu, call):
    require(entity := feishu.entities.get(call.path["id"]), 200740, "no such card entity")
    require(entity.sequence < call.body["sequence"] < 2**31, 300317, "sequence must rise")
    entity.sequence = call.body["sequence"]
    return entity
