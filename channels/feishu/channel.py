"""One Feishu or Lark bot."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence

from channels.errors import MessageGone, Rejected
from channels.events import Attachment, Chat, Quote, clean
from channels.feishu import FeishuSettings, cards, sdk
from channels.feishu.api import Api, NoPermission
from channels.feishu.connection import Connection, Delivery
from channels.feishu.history import History
from channels.feishu.posting import MAX_UPLOAD, post, post_file
from channels.feishu.reactions import Reactions
from channels.feishu.reading import Reader
from channels.feishu.render import Markdown, Plain
from channels.feishu.streams import Handle, Streams
from channels.feishu.wire import Json, dumps
from channels.forms.widgets import ButtonLimits
from channels.outgoing import Outgoing, Upload
from channels.protocol import Capabilities, Command, Inbox, Notes, Receipt

_CAPABILITIES = Capabilities(
    dialects=[Markdown(), Plain()],
    buttons=ButtonLimits(rows=6, per_row=5, label=30),
    sheets=cards.FormLimits(),
    edits=True,
    previews="streams",
    previews_per_second=15,  # each route takes 1,000 calls a minute
    typing_every=60,  # the reaction lasts, so this only says that there is one
    max_upload=MAX_UPLOAD,
)


class Feishu:
    def __init__(self, settings: FeishuSettings, notes: Notes) -> None:
        self._api = Api(settings)
        self._notes = notes
        self._streams = Streams(self._api)
        self._reactions = Reactions(self._api, notes)
        self._app_id = settings.app_id
        self._reader = Reader((self._app_id,), "en" if settings.domain == "lark" else "zh")

    def capabilities(self, chat: Chat) -> Capabilities:
        return _CAPABILITIES

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        self._reader = Reader((self._app_id, await self._api.own_id()), self._reader.language)
        history = History(self._api, self._reader, inbox, self._notes)
        connection = Connection(await self._api.endpoint())

        async def take(delivery: Delivery) -> None:
            receipt = Receipt()
            try:
                if heard := self._reader.event(delivery.payload):
                    notes = await history.advance_to(heard)
                    [receipt] = await inbox.accept([heard.event], notes)
            except Exception:
                await connection.acknowledge(delivery, 500)
                raise
            await connection.acknowledge(delivery, 200, _toast(receipt))

        await connection.open(self._api.http.session)
        inbox.connected()
        try:
            async with contextlib.aclosing(connection), asyncio.TaskGroup() as tasks:
                tasks.create_task(connection.keep_alive())
                tasks.create_task(history.catch_up())
                tasks.create_task(self._reactions.sweep())
                async for delivery in connection.deliveries():
                    # Tasks start in order, so a burst keeps its order and shares its commits.
                    tasks.create_task(take(delivery))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def send(self, chat: Chat, message: Outgoing) -> str:
        if isinstance(message.dialect, Plain) and _is_last_resort(message):
            kind, content = "text", dumps({"text": message.dialect.text(message.blocks)})
        else:
            kind, content = "interactive", cards.card(chat, message)
        return await post(self._api, chat, kind, content, message.attempt.key, message.reply_to)

    async def edit(self, chat: Chat, message_id: str, message: Outgoing) -> None:
        body = {"content": cards.card(chat, message)}
        with _in_place(message):
            await self._api.call(sdk.patch_message().message_id(message_id).request_body(body))

    async def stream(self, chat: Chat, handle: str | None, message: Outgoing) -> str:
        if handle is None:
            return str(await self._streams.start(chat, message))
        return str(await self._streams.extend(chat, Handle.read(handle), message))

    async def finish(self, chat: Chat, handle: str, message: Outgoing) -> None:
        with _in_place(message):
            await self._streams.finish(chat, Handle.read(handle), message)

    async def typing(self, chat: Chat, about: str | None) -> None:
        if about:
            await self._reactions.show(about)

    async def done_typing(self, chat: Chat, about: str | None) -> None:
        if about:
            await self._reactions.hide(about)

    async def send_file(self, chat: Chat, file: Upload) -> None:
        try:
            await post_file(self._api, chat, file)
        except NoPermission as error:
            raise Rejected(str(error)) from None

    async def download(self, attachment: Attachment) -> bytes:
        message_id, kind, key = attachment.ref.split(" ", 2)
        request = sdk.get_message_resource().message_id(message_id).file_key(key).type(kind)
        return await self._api.download(request)

    async def name_of(self, account_or_group: str) -> str:
        if account_or_group.startswith("oc_"):
            named = await self._api.call(sdk.get_chat().chat_id(account_or_group))
        else:
            request = sdk.basic_batch_user().user_id_type("open_id")
            found = await self._api.call(request.request_body({"user_ids": [account_or_group]}))
            named = (found.get("users") or [{}])[0]
        return clean(named.get("name") or "")

    async def quote(self, chat: Chat, message_id: str) -> Quote | None:
        request = sdk.get_message().message_id(message_id).with_sender_name("true")
        # Unless it is asked for as it was sent, a card reads "please upgrade your client".
        found = await self._api.call(request.card_msg_content_type("user_card_content"))
        return self._reader.quote(found.get("items"))

    async def close(self) -> None:
        await self._reactions.close()
        await self._api.http.close()


def _toast(receipt: Receipt) -> Json | None:
    kind = "warning" if receipt.refusal else "info"
    return {"toast": {"type": kind, "content": receipt.notice}} if receipt.notice else None


def _is_last_resort(message: Outgoing) -> bool:
    return isinstance(message.dialect, Plain) and not (message.buttons or message.sheet)


@contextlib.contextmanager
def _in_place(message: Outgoing) -> Iterator[None]:
    """What no card can show, or the app may not change, has to go as a new message."""
    try:
        yield
    except NoPermission as error:
        raise MessageGone(str(error)) from None
    except Rejected as error:
        if _is_last_resort(message):
            raise MessageGone(str(error)) from None
        raise
