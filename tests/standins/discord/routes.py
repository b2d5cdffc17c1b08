"""The REST API's routes. Each takes the stand-in, a call, and the ids in its path."""

import re
from pathlib import PurePosixPath

from . import markup, rules
from .chats import APPLICATION, BOT, FORUM, NO_EMBEDS
from .rules import ApiError, require

ROUTES = {}
_KINDS = {".png": "image", ".jpg": "image", ".mp3": "audio", ".ogg": "audio", ".mp4": "video"}
_MENTION = re.compile(r"<@[!&]?\d+>|@everyone|@here")


def route(method, path):
    return lambda handler: ROUTES.setdefault((method, path), handler)


@route("GET", "/users/@me")
def me(discord, call):
    return BOT


@route("GET", "/users/{user_id}")
def user(discord, call, user_id):
    if user_id not in discord.users:
        raise ApiError(404, 10013, "Unknown User")
    return discord.users[user_id]


@route("GET", "/oauth2/applications/@me")
def application(discord, call):
    return {"id": APPLICATION, "name": "Peergate", "flags": discord.content_intent << 19} | {
        "interactions_endpoint_url": discord.interactions_url
    }


@route("GET", "/users/@me/guilds")
def servers(discord, call):
    return [{"id": "900000000000000002", "name": "Acme"}] * discord.in_a_server


@route("GET", "/applications/{application_id}/commands")
def commands(discord, call, application_id):
    def listed(command):
        hidden = () if call.query.get("with_localizations") else ("description_localizations",)
        kept = {key: value for key, value in command.items() if value and key not in hidden}
        return kept | ({"options": [*map(listed, kept["options"])]} if "options" in kept else {})

    return [listed(command) | {"id": discord.new_id()} for command in discord.commands.values()]


@route("PUT", "/applications/{application_id}/commands")
def set_commands(discord, call, application_id):
    require(application_id == APPLICATION, "another application")
    rules.check_commands(call.body)
    discord.commands = {command["name"]: command for command in call.body}
    return call.body


@route("POST", "/users/@me/channels")
def open_private(discord, call):
    if (chat := discord.private.get(call.body["recipient_id"])) is None:
        raise ApiError(400, 50033, "Invalid Recipient(s)")
    return chat.wire()


@route("GET", "/channels/{channel_id}")
def channel(discord, call, channel_id):
    chat = _chat(discord, channel_id)
    return chat.wire() | chat.server


@route("POST", "/channels/{channel_id}/typing")
def typing(discord, call, channel_id):
    _chat(discord, channel_id).actions.append("typing")


@route("GET", "/channels/{channel_id}/messages")
def history(discord, call, channel_id):
    chat, limit = _chat(discord, channel_id), int(call.query.get("limit", 50))
    require(1 <= limit <= 100, "limit")
    found = [] if "history" in chat.denied else chat.history(int(call.query["after"]), limit)
    return [message.wire(discord.content_intent) for message in found]


@route("GET", "/channels/{channel_id}/messages/{message_id}")
def message(discord, call, channel_id, message_id):
    return _message(discord, channel_id, message_id).wire(discord.content_intent)


@route("POST", "/channels/{channel_id}/messages")
def send(discord, call, channel_id):
    chat, body, file = _chat(discord, channel_id), call.body, call.file
    if chat.kind == FORUM:
        raise ApiError(400, 50008, "Cannot send messages in a non-text channel")
    if body.get("enforce_nonce") and (first := discord.nonces.get(body["nonce"])):
        return first.wire()
    if file:
        if "attach" in chat.denied:
            raise ApiError(403, 50013, "Missing Permissions")
        if len(file.data) > 10 << 20:
            raise ApiError(413, 40005, "Request entity too large")
        file.name = body["attachments"][0].get("filename", file.name)
        file.kind = _KINDS.get(PurePosixPath(file.name).suffix, "document")
    quoted = None
    if reference := body.get("message_reference"):
        if "history" in chat.denied:
            raise ApiError(400, 160002, "Cannot reply without permission to read message history")
        quoted = chat.by_id.get(reference["message_id"])
        require(quoted or reference.get("fail_if_not_exists") is False, "unknown message")
    fields = drawn(discord, body, bool(file))
    sent = chat.post(BOT, file=file, files=[file] if file else [], reply_to=quoted, **fields)
    discord.nonces[body.get("nonce")] = sent
    return sent.wire()


@route("PATCH", "/channels/{channel_id}/messages/{message_id}")
def edit(discord, call, channel_id, message_id):
    old = _message(discord, channel_id, message_id)
    if not old.from_bot:
        raise ApiError(403, 50005, "Cannot edit a message authored by another user")
    if old.chat.archived:
        raise ApiError(400, 50083, "Thread is archived")
    kept = {"content": old.content, "components": old.components}
    old.chat.revise(old, **drawn(discord, kept | call.body))
    discord.socket.dispatch("MESSAGE_UPDATE", old.wire() | old.chat.server)
    return old.wire()


@route("POST", "/interactions/{interaction_id}/{interaction_token}/callback")
def respond(discord, call, interaction_id, interaction_token):
    interaction = discord.interactions.get(interaction_id)
    if not interaction or interaction.token != interaction_token:
        raise ApiError(404, 10062, "Unknown interaction")
    interaction.respond(call.body)


def drawn(discord, body, has_file=False):
    """The fields of a message of the bot's."""
    if discord.validate:
        rules.check_message(body, has_file)
    content = body.get("content", "").strip()
    seen = markup.read(content)
    # The server finds mentions in the raw text, whatever the app then shows.
    unmuted = body.get("allowed_mentions", {"parse": ["all"]}).get("parse")
    previews = not body.get("flags", 0) & NO_EMBEDS and seen.covered("bare", "link")
    pings = (unmuted and _MENTION.search(content)) or seen.covered("control") or previews
    shown = {"text": seen.text, "code": seen.covered("fence", "code"), "pings": bool(pings)}
    return shown | {"content": content, "components": body.get("components", [])}


def _chat(discord, channel_id):
    if (chat := discord.channels.get(channel_id)) is None:
        raise ApiError(404, 10003, "Unknown Channel")
    if "view" in chat.denied:
        raise ApiError(403, 50001, "Missing Access")
    return chat


def _message(discord, channel_id, message_id):
    found = _chat(discord, channel_id).by_id.get(message_id)
    if not found or found.deleted:
        raise ApiError(404, 10008, "Unknown Message")
    return found
