"""Web API calls through slack-sdk, with its errors turned into ours."""

import io
from collections.abc import AsyncIterator
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from msgspec import convert
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse
from yarl import URL

from channels import errors
from channels.events import Attachment
from channels.http import MAX_DOWNLOAD, TRANSFER, Http, reaching
from channels.slack import TOKENS, SlackSettings
from channels.slack.wire import Json, Me

HEARTBEAT = 10.0  # seconds between pings; with no pong in half that time, the link is dead


_KINDS: dict[type[errors.ChannelError], str] = {
    errors.BadCredentials: "invalid_auth not_authed token_revoked token_expired account_inactive "
    "not_allowed_token_type",
    errors.Unavailable: "fatal_error internal_error service_unavailable request_timeout "
    "team_added_to_org org_login_required",
    errors.Unreachable: "channel_not_found not_in_channel is_archived restricted_action "
    "restricted_action_read_only_channel messages_tab_disabled user_not_found user_disabled "
    "cannot_dm_bot ekm_access_denied",
    errors.MessageGone: "message_not_found cant_update_message edit_window_closed "
    "block_mismatch streaming_state_conflict",
    errors.ThreadGone: "thread_not_found invalid_thread_ts cannot_reply_to_message "
    "restricted_action_thread_locked restricted_action_non_threadable_channel",
}
_ERRORS = {code: kind for kind, codes in _KINDS.items() for code in codes.split()}
_NOT_SLACK = "the answer was not the Web API's JSON"


class Api:
    def __init__(self, settings: SlackSettings) -> None:
        self._settings = settings
        self._origin = settings.api_origin.removesuffix("/api")
        self._http = Http(settings.proxy)

    @cached_property
    def client(self) -> AsyncWebClient:
        client = AsyncWebClient(
            self._settings.bot_token,
            f"{self._origin}/api/",
            session=self._http.session,
            retry_handlers=[],  # the default repeats a post whose connection dropped
        )
        client.proxy = None  # it read one from the environment; the session has the channel's own
        return client

    async def call(self, method: str, /, **arguments: object) -> Json:
        request = getattr(self.client, method.replace(".", "_"))(**arguments)
        try:
            with reaching():
                answer: Json = (await request).data
        except SlackApiError as error:
            raise _classified(method, error.response) from None
        except (AttributeError, UnicodeDecodeError):  # how the SDK meets a page of plain text
            raise errors.Unavailable(_NOT_SLACK) from None
        return answer

    async def listed(self, method: str, field: str, /, **arguments: object) -> AsyncIterator[Json]:
        """The items on every page."""
        cursor = None
        while True:
            page = await self.call(method, **arguments, cursor=cursor, limit=500)
            for item in page.get(field) or ():
                yield item
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    async def history(self, channel: str, thread: str, oldest: float) -> list[Json]:
        """What a chat or a thread has had since then. A thread's opener comes however old."""
        method = "conversations.replies" if thread else "conversations.history"
        span = {"ts": thread or None, "oldest": f"{oldest:.6f}", "include_all_metadata": True}
        return [item async for item in self.listed(method, "messages", channel=channel, **span)]

    async def whoami(self) -> Me:
        return convert(await self.call("auth.test"), Me)

    async def socket(self) -> aiohttp.ClientWebSocketResponse:
        """The SDK's own socket client reconnects by itself, and cannot use a SOCKS proxy."""
        opened = await self.call("apps.connections.open", app_token=self._settings.app_token)
        with reaching():
            return await self._http.session.ws_connect(opened["url"], heartbeat=HEARTBEAT)

    async def upload(self, name: str, data: bytes) -> str:
        """Return the id of a file that no chat shows yet."""
        place = await self.call("files.getUploadURLExternal", filename=name, length=len(data))
        session, url = self._http.session, place["upload_url"]
        with reaching():
            async with session.post(url, data=io.BytesIO(data), timeout=TRANSFER) as response:
                if not response.ok:  # the next try gets a new address
                    kind = errors.Rejected if response.status == 413 else errors.Unavailable
                    raise kind(f"the upload got HTTP {response.status}")
        return str(place["file_id"])

    async def download(self, attachment: Attachment) -> bytes:
        url, size = attachment.ref, attachment.size
        if "/" not in url:  # a file from another organisation arrives as its id alone
            file = (await self.call("files.info", file=url))["file"]
            url, size = file.get("url_private_download", ""), file.get("size", 0)
        if size > MAX_DOWNLOAD:
            raise errors.TooLarge(MAX_DOWNLOAD)
        if not self._may_see_token(url):
            raise errors.Rejected("the file is not on Slack's own host")
        token = {"Authorization": f"Bearer {self._settings.bot_token}"}
        data = await self._http.download(url, token)
        if len(data) != size and data[:14].lower() == b"<!doctype html":
            raise errors.Rejected(f"Slack sent its sign-in page; {_add_scope('files:read')}")
        return data

    def _may_see_token(self, url: str) -> bool:
        files = f"https://files.{urlsplit(self._origin).hostname}"
        try:
            return str(URL(url).origin()) in (self._origin, files, "https://files.slack.com")
        except ValueError:
            return False

    async def close(self) -> None:
        await self._http.close()


def _add_scope(scope: object) -> str:
    return f"add the scope {scope} under OAuth & Permissions, and reinstall the app"


def _classified(method: str, response: Any) -> errors.ChannelError:
    if not isinstance(response, AsyncSlackResponse):
        return errors.Unavailable(_NOT_SLACK)
    answer = response.data if isinstance(response.data, dict) else {}
    code = str(answer.get("error", ""))
    if response.status_code == 429 or code in ("ratelimited", "rate_limited"):
        wait = str(response.headers.get("Retry-After", ""))
        return errors.RateLimited(max(1, int(wait)) if wait.isdecimal() else 5)
    if response.status_code >= 500 or not code:
        return errors.Unavailable(f"{method} got HTTP {response.status_code}")
    kind = _ERRORS.get(code, errors.Rejected)
    token = "app_token" if method == "apps.connections.open" else "bot_token"
    if kind is errors.BadCredentials or (token, code) == ("app_token", "missing_scope"):
        fix = f"use {TOKENS[token][1]} at https://api.slack.com/apps"
        return errors.BadCredentials(f"Slack refused `{token}` ({code}); {fix}")
    if code == "missing_scope":
        return errors.Rejected(f"{method}: {_add_scope(answer.get('needed'))}")
    return kind(f"{method}: {code}")
