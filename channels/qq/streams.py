"""Private messages that grow in place. QQ lets nothing that a stream has shown change."""

import contextlib

from msgspec import Struct, json, structs

from channels.errors import ChannelError, MessageGone, Rejected, Unavailable, WindowClosed
from channels.outgoing import Stub
from channels.qq import wire
from channels.qq.api import Api, shaped
from channels.qq.scenes import in_reply

_WRITING, _DONE = 1, 10


class Stream(Struct, frozen=True, array_like=True):
    """All that it takes to go on after a restart. Its JSON is the gateway's handle."""

    openid: str
    stub: Stub | None
    id: str | None = None
    index: int = 0  # of the next frame
    shown: str = ""

    @classmethod
    def of(cls, handle: str) -> "Stream":
        return json.decode(handle, type=cls)

    @property
    def handle(self) -> str:
        return json.encode(self).decode()

    async def grown(self, api: Api, text: str) -> "Stream":
        if text == self.shown or not text.startswith(self.shown):
            return self
        try:
            sent = await self._frame(api, "replace", text, _WRITING)
        except ChannelError as error:
            if not self.id:
                return self  # which keeps its stub: a new start would use up another reply
            if not isinstance(error, Unavailable):
                raise
            sent = wire.Sent()  # it may have landed, so its index and its text are taken
        return structs.replace(self, id=self.id or sent.id, index=self.index + 1, shown=text)

    async def finish(self, api: Api, text: str) -> wire.Sent:
        if not self.id:
            raise MessageGone("the stream never started")
        # A stream can run on into what becomes the second message of a long reply. Those few
        # lines show twice, which is better than sending all of the first again.
        whole = text if text.startswith(self.shown) else self.shown
        try:
            sent = await self._frame(api, "replace", whole, _DONE)
        except (Rejected, WindowClosed) as error:
            # It may be a frame further than was stored. This ends it whatever it shows.
            with contextlib.suppress(Rejected, WindowClosed):
                await structs.replace(self, index=self.index + 1)._frame(api, "append", "\n", _DONE)
            raise MessageGone(str(error)) from None
        if not whole.startswith(text):
            raise MessageGone("the stream shows other text")
        return sent

    async def _frame(self, api: Api, mode: str, text: str, state: int) -> wire.Sent:
        answer = await api.post(
            "/v2/users/{id}/stream_messages",
            self.openid,
            input_mode=mode,
            input_state=state,
            index=self.index,
            content_type="markdown",
            content_raw=text,
            stream_msg_id=self.id,
            **in_reply(self.stub),
        )
        return shaped(answer, wire.Sent)
