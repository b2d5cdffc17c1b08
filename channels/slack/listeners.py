"""The Bolt app. Its listeners only store, and Bolt answers once they have."""

import logging
import re
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltContext
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from channels.protocol import Receipt
from channels.slack.reading import Heard, Reader, read_press
from channels.slack.wire import Json

log = logging.getLogger(__name__)

# Bolt warns of every event that it has no listener for, and of tokens that it does not need.
_bolt_log = logging.getLogger("slack_bolt.peergate")
_bolt_log.setLevel(logging.ERROR)


def build_app(
    client: AsyncWebClient, reader: Reader, store: Callable[[Heard], Awaitable[Receipt]]
) -> AsyncApp:
    """Nothing in it yields before `store`, so events are stored in the order of dispatch.

    A press that needs explaining leaves `notice` in its context: the event, and the words.
    """
    me = reader.me
    known = AuthorizeResult(enterprise_id=None, team_id=me.team_id, bot_user_id=me.user_id)

    async def authorize() -> AuthorizeResult:  # Bolt's own would call Slack before the first ack
        return known

    app = AsyncApp(
        name="peergate",
        logger=_bolt_log,
        client=client,
        authorize=authorize,
        process_before_response=True,
        # These serve HTTP endpoints, workflow steps and assistant threads.
        request_verification_enabled=False,
        ssl_check_enabled=False,
        url_verification_enabled=False,
        attaching_function_token_enabled=False,
        attaching_conversation_kwargs_enabled=False,
    )

    @app.event(re.compile("message|app_mention|member_joined_channel|channel_id_changed"))
    async def on_event(body: Json) -> None:
        if heard := reader.event(body):
            await store(heard)

    # Each tick and choice is reported too. It has no listener, since Submit brings it again.
    @app.action(re.compile("button"))
    async def on_press(body: Json, context: AsyncBoltContext, ack: AsyncAck) -> None:
        heard = read_press(body)
        if notice := (await store(heard)).notice:
            context["notice"] = heard.event, notice
        await ack()

    @app.command(re.compile("/"))  # by whatever name the operator gave it
    async def on_command(body: Json, ack: AsyncAck) -> None:
        await store(reader.command(body))
        await ack()

    @app.error
    async def on_error(error: Exception) -> None:
        log.warning("A Slack event was not stored: %r", error)

    return app
