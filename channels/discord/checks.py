"""Whether a bot is set up right. It opens no socket, so it spends none of the day's sessions."""

from collections.abc import AsyncIterator

from discord import utils
from msgspec import convert

from channels.discord import DiscordSettings, wire
from channels.discord.api import Api
from channels.discord.receiver import CONTENT_INTENT, PERMISSIONS
from channels.errors import BadCredentials, Rejected
from channels.findings import Finding
from channels.http import Http


async def check(settings: DiscordSettings) -> AsyncIterator[Finding]:
    http = Http(settings.proxy)
    api = Api(settings, http)
    try:
        me = convert(await api.call("GET", "/users/@me"), wire.User)
        application = convert(await api.call("GET", "/oauth2/applications/@me"), wire.Application)
        servers = await api.call("GET", "/users/@me/guilds", limit=1)
    except Rejected as error:
        raise BadCredentials(f"no such bot ({error}); check `token` and `api_base`") from None
    finally:
        await http.close()
    yield Finding("ok", f"The token is {me.username}'s.")
    if not servers:
        yield Finding(
            "warning",
            "It is in no server, and only people who share one with it can write to it.",
            f"Add it to yours: {utils.oauth_url(application.id, permissions=PERMISSIONS)}",
        )
    if not application.flags & CONTENT_INTENT:
        yield Finding(
            "warning",
            "Message Content Intent is off: in servers it can read only messages that mention it.",
            "Switch it on, on the Bot page of the Developer Portal.",
        )
    if application.interactions_endpoint_url:
        yield Finding(
            "warning",
            "Button presses and menu commands go to another program.",
            "Clear Interactions Endpoint URL under General Information in the Developer Portal.",
        )
