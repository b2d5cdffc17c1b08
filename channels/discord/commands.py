"""The gateway's menu as application commands."""

import logging
from collections.abc import Sequence

from channels.discord.api import Api, Json
from channels.discord.components import cut
from channels.errors import ChannelError, Rejected
from channels.protocol import Command

log = logging.getLogger(__name__)

_LOCALES = {"zh-CN": "zh", "zh-TW": "zh"}
_COMPARED = ("name", "description", "description_localizations", "autocomplete", "required")


async def publish(api: Api, application: str, menu: Sequence[Command]) -> bool:
    """Only if Discord's list differs, since it rations changes. False if it should be redone."""
    path, wanted = f"/applications/{application}/commands", [_command(each) for each in menu]
    try:
        try:
            current = await api.call("GET", path, with_localizations="true")
        except Rejected:
            current = []
        if _outline(current) != _outline(wanted):
            await api.call("PUT", path, wanted)
    except ChannelError as error:
        log.warning("Discord's command menu was not updated; typed commands work: %s", error)
        return False
    return True


def _command(command: Command) -> Json:
    texts = {language: cut(text, 100) for language, text in command.descriptions.items()}
    described = {
        "description": texts["en"],
        "description_localizations": {locale: texts[ours] for locale, ours in _LOCALES.items()},
    }
    text = {"type": 3, "name": "text", "autocomplete": command.suggests} | described
    return described | {
        "name": command.name,
        "type": 1,
        "options": [text] if command.takes_text else [],
        "integration_types": [0],  # installed in a server
        "contexts": [0, 1],  # used there, or in private with the bot
    }


def _outline(listed: Sequence[Json]) -> dict[str, object]:
    """Without the ids that Discord adds and the defaults that it leaves out."""
    return {
        each["name"]: ([each.get(key) or None for key in _COMPARED], _outline(options))
        for each in listed
        for options in [each.get("options") or ()]
    }
