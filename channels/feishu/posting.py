"""Puts a message of any type in a chat."""

import contextlib
import io
from pathlib import PurePosixPath

import aiohttp

from channels.errors import MessageGone, ThreadGone, TooLarge
from channels.events import Chat
from channels.feishu import sdk
from channels.feishu.api import Api
from channels.feishu.wire import dumps
from channels.outgoing import Upload

MAX_UPLOAD = 30 << 20
_MAX_IMAGE = 10 << 20


async def post(
    api: Api, chat: Chat, kind: str, content: str, key: str, reply_to: str | None = None
) -> str:
    """For an hour, Feishu answers a repeat of `key` with the message that it first made."""
    body = {"msg_type": kind, "content": content, "uuid": key}
    reply = body | {"reply_in_thread": bool(chat.thread)}
    for target in filter(None, dict.fromkeys([reply_to, chat.thread])):
        with contextlib.suppress(MessageGone):  # a recalled question still gets its answer
            sent = await api.call(sdk.reply_message().message_id(target).request_body(reply))
            return str(sent["message_id"])
    if chat.thread:
        raise ThreadGone("the topic's first message was recalled")
    request = sdk.create_message().receive_id_type("chat_id" if chat.is_group else "open_id")
    sent = await api.call(request.request_body(body | {"receive_id": chat.id}))
    return str(sent["message_id"])


async def post_file(api: Api, chat: Chat, file: Upload) -> None:
    if file.kind == "image":
        if len(file.data) > _MAX_IMAGE:
            raise TooLarge(_MAX_IMAGE)
        kind, request = "image", sdk.create_image()
        form = _form(file, "image", image_type="message")
    else:
        (kind, file_type), request = _shown_as(file), sdk.create_file()
        form = _form(file, "file", file_type=file_type, file_name=file.name)
    keys = await api.call(request.request_body(form))
    await post(api, chat, kind, dumps(keys), file.attempt.key)


def _shown_as(file: Upload) -> tuple[str, str]:
    """The types of the message and of the upload. Feishu plays only Opus and MP4."""
    if file.kind == "audio" and b"OpusHead" in file.data[:64]:
        return "audio", "opus"
    if file.kind == "video" and PurePosixPath(file.name).suffix.lower() == ".mp4":
        return "media", "mp4"
    return "file", "stream"


def _form(file: Upload, field: str, **fields: str) -> aiohttp.FormData:
    form = aiohttp.FormData(fields)
    form.add_field(field, io.BytesIO(file.data), filename=file.name)
    return form
