"""Who sent a request. Every comparison takes constant time."""

import base64
import hmac
import re
import time
from collections.abc import Mapping

from gateway.config.workflow_fields import signing_key
from gateway.config.workflow_triggers import WebhookTrigger

TOLERANCE = 300  # seconds by which a signed timestamp may be off

Headers = Mapping[str, str]


def has_token(headers: Headers, token: str | None) -> bool:
    scheme, _, given = headers.get("Authorization", "").partition(" ")
    return token is not None and scheme.lower() == "bearer" and _same(given.strip(), token)


def is_signed(trigger: WebhookTrigger, headers: Headers, body: bytes) -> bool:
    if trigger.scheme == "github":
        digest = hmac.digest(trigger.secret.encode(), body, "sha256").hex()
        return _same(headers.get("X-Hub-Signature-256", ""), f"sha256={digest}")
    message, stamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not (message and re.fullmatch("[0-9]{1,12}", stamp)):
        return False
    wanted = sign(trigger.secret, message, stamp, body)
    given = headers.get("webhook-signature", "").split()  # several, while a key is being changed
    return any(_same(each, wanted) for each in given) and abs(time.time() - int(stamp)) <= TOLERANCE


def sign(secret: str, message: str, stamp: str, body: bytes) -> str:
    """As Standard Webhooks has it."""
    digest = hmac.digest(signing_key(secret), _bytes(f"{message}.{stamp}.") + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(_bytes(given), _bytes(wanted))


def _bytes(header: str) -> bytes:
    return header.encode(errors="surrogateescape")
