"""Feishu has no typing sign, so the bot puts the Typing reaction on the message that it answers."""

import asyncio
import logging

from channels.errors import ChannelError
from channels.feishu import sdk
from channels.feishu.api import Api
from channels.protocol import Note, Notes

log = logging.getLogger(__name__)

_PREFIX = "reaction "
_KEPT = 7 * 86400
_LONG_TURN = 600  # seconds


class Reactions:
    """Each is noted while it shows, so that one which a crash leaves behind can be removed."""

    def __init__(self, api: Api, notes: Notes) -> None:
        self._api = api
        self._notes = notes
        self._shown: dict[str, asyncio.Task[str]] = {}  # by message

    async def show(self, message_id: str) -> None:
        if message_id not in self._shown:
            adding = self._shown[message_id] = asyncio.create_task(self._add(message_id))
            await asyncio.shield(adding)  # if the caller gives up, its id is still needed

    async def hide(self, message_id: str) -> None:
        if adding := self._shown.pop(message_id, None):
            await self._remove(message_id, await adding)

    async def sweep(self) -> None:
        """Not at once, since another node may be showing them. A resumed turn clears its own."""
        if not (noted := await self._notes.under(_PREFIX)):
            return
        await asyncio.sleep(_LONG_TURN)
        for message_id, reaction_id in noted.items() & (await self._notes.under(_PREFIX)).items():
            try:
                if message_id not in self._shown:
                    await self._remove(message_id, reaction_id)
            except ChannelError as error:
                log.debug("A Typing reaction could not be removed: %s", error)

    async def close(self) -> None:
        for adding in self._shown.values():
            adding.cancel()
        await asyncio.gather(*self._shown.values(), return_exceptions=True)

    async def _add(self, message_id: str) -> str:
        request = sdk.create_message_reaction().message_id(message_id)
        made = await self._api.call(
            request.request_body({"reaction_type": {"emoji_type": "Typing"}})
        )
        await self._notes.put(Note(_PREFIX + message_id, made["reaction_id"], seconds=_KEPT))
        return str(made["reaction_id"])

    async def _remove(self, message_id: str, reaction_id: str) -> None:
        request = sdk.delete_message_reaction().message_id(message_id).reaction_id(reaction_id)
        await self._api.call(request)
        await self._notes.put(Note(_PREFIX + message_id, None))
