"""Whether an app is set up right. It opens no connection, which would take some of the events."""

from collections.abc import AsyncIterator

from channels.errors import Rejected
from channels.feishu import FeishuSettings, sdk
from channels.feishu.api import Api, NoPermission
from channels.findings import Finding

SCOPES = {
    "cardkit:card:write",
    "contact:user.basic_profile:readonly",
    "im:chat.members:bot_access",
    "im:chat:read",
    "im:message.group_at_msg:readonly",
    "im:message.p2p_msg:readonly",
    "im:message.reactions:write_only",
    "im:message:readonly",
    "im:message:send_as_bot",
    "im:message:update",
    "im:resource",
}
_GRANTED = 1
_EVENTS = {"im.message.receive_v1", "im.chat.member.bot.added_v1"}
_CALLBACK = "card.action.trigger"
# The console saves these two only while the app is connected.
_HOW = (
    "While Peergate runs, open Events & Callbacks, {tab} Configuration. "
    "Choose persistent connection, add {names}, and publish a version."
)
_ADD_CALLBACK = _HOW.format(tab="Callback", names=_CALLBACK)
_ADD_EVENTS = _HOW.format(tab="Event", names=" and ".join(sorted(_EVENTS)))

_list_scope = sdk.builder("application.v6", "list_scope")
_get_application = sdk.builder("application.v6", "get_application")
_get_version = sdk.builder("application.v6", "get_application_app_version")


async def check(settings: FeishuSettings) -> AsyncIterator[Finding]:
    api = Api(settings)
    try:
        await api.own_id()
        yield Finding("ok", f"The secret is that of {settings.app_id}, which has a bot.")
        yield await _scopes(api)
        try:
            async for finding in _subscriptions(api, settings.app_id):
                yield finding
        except (NoPermission, Rejected):
            yield Finding(
                "note",
                "Its events and card callback can be checked only if it has the permission "
                "application:application:self_manage. Without the callback, every button fails.",
                f"If the bot is silent or buttons fail: {_ADD_EVENTS} "
                f"Under Callback Configuration, do the same for {_CALLBACK}.",
            )
    finally:
        await api.http.close()


async def _scopes(api: Api) -> Finding:
    fix = "Batch import deploy/feishu-permissions.json under Permissions & Scopes, and publish."
    try:
        listed = (await api.call(_list_scope())).get("scopes") or ()
    except (NoPermission, Rejected) as error:
        return Finding("note", f"Its permissions could not be listed ({error}).", fix)
    granted = {
        scope["scope_name"]
        for scope in listed
        if scope.get("grant_status") == _GRANTED and scope.get("scope_type") != "user"
    }
    if missing := SCOPES - granted:  # never an error, since a wider permission may cover one
        return Finding("warning", f"It lacks these permissions: {', '.join(sorted(missing))}.", fix)
    return Finding("ok", "It has every permission that it needs.")


async def _subscriptions(api: Api, app_id: str) -> AsyncIterator[Finding]:
    app = (await api.call(_get_application().app_id(app_id).lang("en_us")))["app"]
    callbacks = app.get("callback_info") or app.get("callback") or {}
    subscribed = _CALLBACK in (callbacks.get("subscribed_callbacks") or ())
    if subscribed and callbacks.get("callback_type") != "webhook":
        yield Finding("ok", "The card callback is set.")
    else:
        text = "No card callback reaches Peergate, so every button fails. Typed answers work."
        yield Finding("warning", text, _ADD_CALLBACK)
    events = set()
    if version := app.get("online_version_id"):
        asked = _get_version().app_id(app_id).version_id(str(version)).lang("en_us")
        published = (await api.call(asked))["app_version"]
        events = {event["event_type"] for event in published.get("event_infos") or ()}
    if missing := _EVENTS - events:
        text = f"Its published version does not get {' or '.join(sorted(missing))}."
        yield Finding("warning", text, _ADD_EVENTS)
