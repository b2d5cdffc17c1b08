"""One connection after another: signs in, and gives each event to what handles it."""

import asyncio
import logging
from collections.abc import Sequence

import msgspec
from discord import ApplicationFlags, Intents, InteractionType, Permissions, utils

from channels.discord import DiscordSettings, commands, interactions, wire
from channels.discord.api import Api, Json
from channels.discord.cursors import Cursors
from channels.discord.intake import Intake
from channels.discord.messages import Reader, person
from channels.discord.places import Places
from channels.discord.socket import Handlers, Socket
from channels.discord.writer import Writer
from channels.errors import BadCredentials, ChannelError, Rejected
from channels.events import Chat, Sender
from channels.protocol import Command, Inbox

log = logging.getLogger(__name__)

PERMISSIONS = Permissions(
    view_channel=True,
    send_messages=True,
    send_messages_in_threads=True,
    attach_files=True,
    embed_links=True,
    read_message_history=True,
)
CONTENT_INTENT = (
    ApplicationFlags.gateway_message_content.flag
    | ApplicationFlags.gateway_message_content_limited.flag
)
_READY_WITHIN = 60  # seconds; heartbeats are answered even if no session ever starts
_ELSEWHERE = 2  # the context of an interaction in a private chat that the bot is not in


class Receiver:
    # Set with each new session, and each run.
    _application: wire.Application
    _intake: Intake
    _inbox: Inbox
    _tasks: asyncio.TaskGroup
    _deadline: asyncio.Timeout

    def __init__(
        self, settings: DiscordSettings, api: Api, socket: Socket, places: Places, cursors: Cursors
    ) -> None:
        self._admitted = [*sorted(settings.owners), *sorted(settings.allow - settings.owners)]
        self._api = api
        self._socket = socket
        self._places = places
        self._cursors = cursors
        self._writer = Writer()
        self._me: wire.User | None = None
        self._announced = self._published = False

    async def me(self) -> wire.User:
        if self._me is None:
            self._me = msgspec.convert(await self._api.call("GET", "/users/@me"), wire.User)
        return self._me

    def forget(self) -> None:
        """What was not stored is in history, where whoever receives next finds it."""
        self._socket.forget()
        self._cursors.forget()
        meetings, self._writer = self._places.meetings(self._writer.unstored), Writer()
        self._writer.add(None, meetings)

    async def run(self, inbox: Inbox, menu: Sequence[Command]) -> None:
        if not self._socket.resumable:
            await self._sign_in(menu)
        # Asking for a privileged intent that is switched off would end the connection.
        content = bool(self._application.flags & CONTENT_INTENT)
        intents = Intents(guilds=True, messages=True, message_content=content)
        self._inbox = inbox
        async with self._socket.open(intents, self._handlers()) as link:
            try:
                async with (
                    asyncio.timeout(_READY_WITHIN) as self._deadline,
                    asyncio.TaskGroup() as self._tasks,
                ):
                    self._intake.attach(self._tasks)
                    self._tasks.create_task(self._writer.run(inbox))
                    if not self._published:
                        self._tasks.create_task(self._publish(menu))
                    while True:
                        await link.poll_event()
            except ExceptionGroup as failed:
                raise failed.exceptions[0] from None

    async def _sign_in(self, menu: Sequence[Command]) -> None:
        try:
            me = await self.me()
            found = await self._api.call("GET", "/oauth2/applications/@me")
        except Rejected as error:
            raise BadCredentials(f"no such bot; check `token` and `api_base` ({error})") from None
        self._application = msgspec.convert(found, wire.Application)
        if not self._announced:
            self._announced = True
            _announce(me, self._application)
        reader = Reader(me, self._places, {command.name for command in menu})
        self._intake = Intake(self._api, self._places, self._cursors, self._writer, reader)
        await self._intake.open_gap([each for each in self._admitted if each != "*"])

    async def _publish(self, menu: Sequence[Command]) -> None:
        self._published = await commands.publish(self._api, self._application.id, menu)

    def _handlers(self) -> Handlers:
        def ready(raw: Json) -> None:
            self._intake.start([server["id"] for server in raw.get("guilds", ())])
            self._deadline.reschedule(None)
            self._inbox.connected()

        def changed(raw: Json) -> None:
            self._places.add(raw)

        def synced(raw: Json) -> None:
            self._places.add_listed(raw, raw["guild_id"])

        return {
            "READY": ready,
            "RESUMED": ready,
            "GUILD_CREATE": self._intake.server_came,
            "GUILD_DELETE": self._intake.server_left,
            **dict.fromkeys(["CHANNEL_CREATE", "CHANNEL_UPDATE"], changed),
            **dict.fromkeys(["THREAD_CREATE", "THREAD_UPDATE"], changed),
            "THREAD_LIST_SYNC": synced,
            "MESSAGE_CREATE": self._intake.message,
            "INTERACTION_CREATE": self._interaction,
        }

    def _interaction(self, raw: Json) -> None:
        interaction = msgspec.convert(raw, wire.Interaction)
        user = interaction.member.user if interaction.member else interaction.user
        if user is None or interaction.context == _ELSEWHERE:
            return
        sender, channel = person(user, interaction.locale), interaction.channel.id
        if interaction.guild_id:
            if channel not in self._places:
                self._places.add(raw["channel"] | {"guild_id": interaction.guild_id})
            chat, notes = self._places.group(channel), self._places.addressed_in(channel)
        else:
            chat, notes = Chat(user.id), self._places.met(user.id, channel)
        self._writer.add(None, notes)
        if interaction.type == InteractionType.autocomplete.value:
            self._tasks.create_task(self._suggest(interaction, chat, sender))
        elif event := interactions.event_of(interaction, chat, sender):
            self._writer.add(
                event,
                (),
                lambda receipt: self._tasks.create_task(
                    self._respond(interaction, interactions.response(interaction, receipt))
                ),
            )

    async def _suggest(self, interaction: wire.Interaction, chat: Chat, sender: Sender) -> None:
        name, typed = interaction.data.name, interactions.typed(interaction)
        values = await self._inbox.suggest(chat, sender, name, typed)
        await self._respond(interaction, interactions.suggestions(values))

    async def _respond(self, interaction: wire.Interaction, body: Json) -> None:
        try:
            await self._api.respond(interaction.id, interaction.token, body)
        except ChannelError as error:  # what was pressed is stored, and takes effect anyway
            log.warning("Discord did not take the response to a press or command: %s", error)


def _announce(me: wire.User, application: wire.Application) -> None:
    invitation = utils.oauth_url(application.id, permissions=PERMISSIONS)
    log.info("Discord bot %s. Add it to a server: %s", me.username, invitation)
    if not application.flags & CONTENT_INTENT:
        log.info(
            "In servers, %s can read only messages that mention it. For quotes and replies too, "
            "switch on Message Content Intent on the Bot page of the Developer Portal.",
            me.username,
        )
    if application.interactions_endpoint_url:
        log.warning(
            "Buttons and application commands will not reach %s. Clear Interactions Endpoint URL "
            "on the General Information page of the Developer Portal.",
            me.username,
        )
