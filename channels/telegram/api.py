"""Bot API calls through aiogram, with its errors turned into ours."""

import functools
from typing import TYPE_CHECKING, Any, cast

import msgspec
from aiogram import exceptions
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import PRODUCTION, TelegramAPIServer
from aiogram.methods import Response, TelegramMethod
from aiogram.types import InputFile

from channels import errors
from channels.http import reaching
from channels.telegram import TelegramSettings

if TYPE_CHECKING:
    from aiogram import Bot

MAX_DOWNLOAD = 20 << 20

# pydantic caches this class weakly, and would build it again after each full collection.
_RESPONSE = Response[Any]

_MESSAGE_GONE = ("message to edit not found", "message can't be edited", "message_id_invalid")
_THREAD_GONE = ("thread not found", "topic_closed", "topic_deleted")
_UNREACHABLE = ("chat not found", "not enough rights", "have no rights", "chat_write_forbidden")


@functools.cache
def _method(name: str) -> type[TelegramMethod[Any]]:
    """A method whose result stays plain JSON.

    With aiogram's own result types, one update of a newer kind fails its whole batch, and a send
    that landed is reported as failed when its echo does not parse.
    """

    class Method(TelegramMethod[Any]):
        __api_method__ = name
        __returning__ = Any

    return Method


class Api:
    def __init__(self, settings: TelegramSettings) -> None:
        base = settings.api_base
        server = TelegramAPIServer.from_base(base) if base else PRODUCTION
        self._session = AiohttpSession(api=server, proxy=settings.proxy)
        self.token = settings.token
        self.bot_id = int(self.token.partition(":")[0])

    async def call(self, method: str, deadline: int = 30, /, **given: object) -> Any:
        parameters: dict[str, Any] = {
            # Encoded here, because aiogram walks nested values in Python.
            name: value if isinstance(value, str | InputFile) else _encoded(value)
            for name, value in given.items()
            if value is not None
        }
        # The session wants only a token of its `Bot`, whose import builds all of aiogram's types.
        bot, request = cast("Bot", self), _method(method)(**parameters)
        try:
            with reaching():
                return await self._session.make_request(bot, request, deadline)
        except exceptions.TelegramAPIError as error:
            if "message is not modified" in error.message:
                return None
            raise _classified(error) from None
        except (exceptions.ClientDecodeError, UnicodeDecodeError):
            raise errors.Unavailable("the answer was not the Bot API's JSON") from None

    async def download(self, file_id: str) -> bytes:
        try:
            path = (await self.call("getFile", file_id=file_id))["file_path"]
        except errors.Rejected as error:
            raise errors.TooLarge(MAX_DOWNLOAD) if "too big" in str(error) else error from None
        session, data = self._session, bytearray()
        with reaching():
            url = session.api.file_url(self.token, path)
            async for chunk in session.stream_content(url, timeout=120):
                data += chunk
                if len(data) > MAX_DOWNLOAD:
                    raise errors.TooLarge(MAX_DOWNLOAD)
        return bytes(data)

    async def close(self) -> None:
        await self._session.close()


def _encoded(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _classified(error: exceptions.TelegramAPIError) -> errors.ChannelError:
    text = str(error.message)

    def says(phrases: tuple[str, ...]) -> bool:
        return any(phrase in text.lower() for phrase in phrases)

    match error:
        case exceptions.TelegramRetryAfter():
            return errors.RateLimited(error.retry_after)
        case exceptions.TelegramMigrateToChat():
            return errors.ChatMoved(str(error.migrate_to_chat_id))
        case exceptions.TelegramUnauthorizedError():
            return errors.BadCredentials("Telegram refused the token; copy it from @BotFather")
        case exceptions.TelegramConflictError():
            return errors.Unavailable(f"another program is using this bot's token ({text})")
        case exceptions.TelegramForbiddenError():
            return errors.Unreachable(text)
        case exceptions.TelegramBadRequest() if says(_UNREACHABLE):
            return errors.Unreachable(text)
        case exceptions.TelegramBadRequest() if says(_MESSAGE_GONE):
            return errors.MessageGone(text)
        case exceptions.TelegramBadRequest() if says(_THREAD_GONE):
            return errors.ThreadGone(text)
        case exceptions.TelegramBadRequest() | exceptions.TelegramEntityTooLarge():
            return errors.Rejected(text)
        case exceptions.TelegramNotFound():  # a server too old to know the method
            return errors.Rejected(text)
    return errors.Unavailable(text)
