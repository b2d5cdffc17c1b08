"""Whether an app is set up right. It opens no socket, which would take a share of the events."""

from collections.abc import AsyncIterator

from channels.findings import Finding
from channels.http import reaching
from channels.slack import SlackSettings
from channels.slack.api import Api

_VITAL = {"chat:write", "im:history"}  # to answer a private message at all
SCOPES = {
    *_VITAL,
    *("commands", "files:read", "files:write", "im:write", "reactions:write", "users:read"),
    *(
        f"{kind}:{right}"
        for kind in ("channels", "groups", "im", "mpim")
        for right in ("history", "read")
    ),
}


async def check(settings: SlackSettings) -> AsyncIterator[Finding]:
    api = Api(settings)
    try:
        me = await api.whoami()
        yield Finding("ok", f"The bot token is @{me.user}'s, in {me.team}.")
        with reaching():
            headers = (await api.client.auth_test()).headers
        yield _scopes(
            {name.lower(): value for name, value in headers.items()}.get("x-oauth-scopes")
        )
        # This only issues an address. Slack sends nothing until someone connects to it.
        opened = await api.call("apps.connections.open", app_token=settings.app_token)
    finally:
        await api.close()
    if "socket mode is not" in str(opened.get("response_metadata")).lower():
        yield Finding(
            "error",
            "Socket Mode is off, so no message arrives.",
            "Switch it on under Socket Mode at https://api.slack.com/apps.",
        )
    else:
        yield Finding("ok", "The app token works, and Socket Mode is on.")


def _scopes(listed: str | None) -> Finding:
    if listed is None:
        return Finding(
            "note",
            "The answer did not list the token's scopes.",
            "Compare those under OAuth & Permissions with deploy/slack-manifest.yaml.",
        )
    if missing := SCOPES - set(listed.replace(",", " ").split()):
        return Finding(
            "error" if missing & _VITAL else "warning",
            f"It lacks these scopes: {', '.join(sorted(missing))}.",
            "Add them under OAuth & Permissions at https://api.slack.com/apps, and reinstall.",
        )
    return Finding("ok", "It has every scope that it needs.")
