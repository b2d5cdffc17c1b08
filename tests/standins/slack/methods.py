"""The Web API's methods, each with the scope that it needs and its calls a minute."""

import json
import mimetypes
import uuid

from ..chats import File
from .chats import BOT, TEAM
from .rules import PING, Refused, need, read_blocks, read_markdown, unescape

METHODS = {}
_OURS = {"bot_id": "BBOT"}
_PAGE = 100  # Slack may give fewer than were asked for
_KINDS = {"im": "im", "mpim": "mpim", "channel": "public_channel", "group": "private_channel"}


def method(name, scope, a_minute):
    def register(function):
        METHODS[name] = function, scope, a_minute
        return function

    return register


def _chat(slack, channel, thread=None):
    need(channel in slack.channels, channel, "channel_not_found")
    if not thread:
        return slack.channels[channel]
    return _message(slack, channel, thread, "thread_not_found").replies


def _message(slack, channel, ts, code="message_not_found"):
    message = slack.messages.get((channel, ts))
    need(message and not message.deleted, ts, code)
    return message


def _page(field, items, given):
    start = int(given.get("cursor") or 0)
    end = start + min(int(given.get("limit", _PAGE)), _PAGE)
    following = str(end) if end < len(items) else ""
    return {field: items[start:end], "response_metadata": {"next_cursor": following}}


def _content(slack, given):
    need(not given.get("link_names") and given.get("parse") != "full", "names would ping")
    seen = read_blocks(given["blocks"], given["text"], slack.validate)
    raw = {key: given[key] for key in ("text", "blocks", "metadata") if key in given}
    return raw, {"seen": seen, "text": seen.text}


def _changed(message, **fields):
    message.chat.revise(message, **fields)
    slack = message.chat.platform
    edit = {"type": "message", "subtype": "message_changed", "ts": slack.next_ts()}
    message.chat.announce(edit | {"message": message.raw})
    return {"channel": message.chat.id, "ts": message.id}


@method("auth.test", None, 600)
def auth_test(slack, given):
    return {"user_id": BOT, "user": "peergate", "team_id": TEAM, "team": "Acme", **_OURS}


@method("apps.connections.open", None, 60)
def open_connection(slack, given):
    slack.sockets.tickets.add(ticket := uuid.uuid4().hex)
    off = {"response_metadata": {"messages": ["[WARN] Socket Mode is not turned on."]}}
    url = f"{slack.url.replace('http', 'ws')}/link?ticket={ticket}"
    return {"url": url} | ({} if slack.socket_mode else off)


@method("chat.postMessage", "chat:write", 600)
def post(slack, given):
    chat = _chat(slack, given["channel"], given.get("thread_ts"))
    need(given.get("unfurl_links") is given.get("unfurl_media") is False, "links would be fetched")
    raw, fields = _content(slack, given)
    return {"channel": chat.id, "ts": chat.post(BOT, raw | _OURS, **fields).id}


@method("chat.update", "chat:write", 50)
def update(slack, given):
    message = _message(slack, given["channel"], given["ts"])
    need(message.from_bot, "not the bot's", "cant_update_message")
    need(not message.streaming, "", "streaming_state_conflict")
    raw, fields = _content(slack, given)
    return _changed(message, raw=message.raw | raw, **fields)


@method("chat.postEphemeral", "chat:write", 100)
def post_ephemeral(slack, given):
    chat = _chat(slack, given["channel"], given.get("thread_ts"))
    need(not PING.search(given["text"]), "a mention in a notice")
    chat.notices.append((given["user"], unescape(given["text"])))
    chat.notify()
    return {"message_ts": slack.next_ts()}


def _streamed(markdown):
    seen = read_markdown(markdown)
    need(not (seen.links or seen.pings), f"a stream would fetch or ping: {markdown}")
    return {"markdown": markdown, "seen": seen, "text": seen.text}


def _open_stream(slack, given):
    message = _message(slack, given["channel"], given["ts"])
    if not message.streaming:
        raise Refused("message_not_in_streaming_state", routine=True)
    return message


@method("chat.startStream", "chat:write", 20)
def start_stream(slack, given):
    need(given.get("thread_ts"), "", "invalid_thread_ts")
    chat = _chat(slack, given["channel"], given["thread_ts"])
    if chat.kind != "im":
        need(given.get("recipient_user_id") in slack.people, "", "missing_recipient_user_id")
        need(given.get("recipient_team_id") == TEAM, "", "missing_recipient_team_id")
    text = given["markdown_text"]
    message = chat.post(BOT, {"text": text, **_OURS}, streaming=True, **_streamed(text))
    return {"channel": chat.id, "ts": message.id}


@method("chat.appendStream", "chat:write", 100)
def append_stream(slack, given):
    message = _open_stream(slack, given)
    need(given["markdown_text"], "", "no_text")
    return _changed(message, **_streamed(message.markdown + given["markdown_text"]))


@method("chat.stopStream", "chat:write", 20)
def stop_stream(slack, given):
    message = _open_stream(slack, given)
    more = given.get("markdown_text", "")
    return _changed(message, streaming=False, **_streamed(message.markdown + more))


@method("reactions.add", "reactions:write", 50)
def add_reaction(slack, given):
    message = _message(slack, given["channel"], given["timestamp"])
    if given["name"] in message.reactions:
        raise Refused("already_reacted", routine=True)
    message.reactions.add(given["name"])
    message.answered_in.actions.append(given["name"])
    message.answered_in.busy = True


@method("reactions.remove", "reactions:write", 20)
def remove_reaction(slack, given):
    message = _message(slack, given["channel"], given["timestamp"])
    if given["name"] not in message.reactions:
        raise Refused("no_reaction", routine=True)
    message.reactions.remove(given["name"])
    message.answered_in.busy = False


def _listed(chat, given):
    oldest, full = float(given.get("oldest", 0)), given.get("include_all_metadata") == "1"
    return [message.listed(full) for message in chat.transcript() if float(message.id) > oldest]


@method("conversations.history", "channels:history", 50)
def history(slack, given):
    return _page("messages", _listed(_chat(slack, given["channel"]), given)[::-1], given)


@method("conversations.replies", "channels:history", 50)
def replies(slack, given):
    thread = _chat(slack, given["channel"], given["ts"])
    return _page("messages", [thread.opener.listed(False), *_listed(thread, given)], given)


@method("conversations.open", "im:write", 50)
def open_conversation(slack, given):
    need(given["users"] in slack.people, given["users"], "user_not_found")
    return {"channel": {"id": slack.people[given["users"]].chat.id}}


@method("conversations.info", "channels:read", 50)
def conversation_info(slack, given):
    chat = _chat(slack, given["channel"])
    return {"channel": {"id": chat.id, "name": chat.name}}


@method("users.conversations", "im:read", 50)
def conversations(slack, given):
    kinds = given.get("types", "public_channel").split(",")
    chats = [chat for chat in slack.channels.values() if _KINDS[chat.kind] in kinds]
    used = [{"id": chat.id} for chat in chats if chat.kind != "im" or chat.transcript()]
    return _page("channels", used, given)


@method("users.info", "users:read", 100)
def user_info(slack, given):
    need(given["user"] in slack.people, given["user"], "user_not_found")
    name = slack.people[given["user"]].name
    return {"user": {"name": name.lower(), "real_name": name, "profile": {"display_name": ""}}}


@method("files.info", "files:read", 100)
def file_info(slack, given):
    return {"file": slack.described(slack.files[given["file"]])}


@method("files.getUploadURLExternal", "files:write", 100)
def upload_address(slack, given):
    need(int(given["length"]) > 0, "an empty file", "invalid_arguments")
    kind = (mimetypes.guess_type(given["filename"])[0] or "").partition("/")[0]
    file = File(given["filename"], b"", kind if kind in slack.media else "document")
    slack.uploads[file.id] = file, int(given["length"])
    return {"file_id": file.id, "upload_url": f"{slack.url}/upload/{file.id}"}


@method("files.completeUploadExternal", "files:write", 100)
def complete_upload(slack, given):
    chat = _chat(slack, given["channel_id"], given.get("thread_ts"))
    for each in json.loads(given["files"]):
        file, length = slack.uploads.pop(each["id"], (None, 0))
        need(file and len(file.data) == length, each["id"], "file_not_found")
        chat.post(BOT, {"text": "", "files": [slack.described(file)], **_OURS}, file=file)
