"""Why a model call failed, and whether trying again can help."""

import re

from runtime.entries import Reason

# Vendors share no error codes, so the wording is all there is to go by. The first match wins.
_WORDINGS: dict[Reason, str] = {
    "garbled": r"tool_use_failed",  # Groq checks the model's call itself; another try may pass
    "quota": r"insufficient.(quota|balance|credits)|credit balance|billing_|usage limits",
    "too_long": r"context.(length|window|size|limit)|(prompt|input) (is )?too long"
    r"|request_too_large|maximum number of tokens|model token limit|range of input length"
    r"|maximum (model|prompt) length|reduce the length of the messages",
    "refused": r"content.(filter|policy|management|exists risk)|data_inspection_failed",
    "auth": r"authentication_error|permission_error|invalid.api.key|api key not valid",
    "no_model": r"model.not.(found|exist)|(invalid|unknown) model|not a valid model"
    r"|model identifier is invalid",
    "rate_limit": r"rate.limit",
}
_STATUSES: dict[int, Reason] = {
    401: "auth",
    402: "quota",
    403: "auth",
    404: "no_model",
    405: "no_model",
    408: "timeout",
    409: "unavailable",
    413: "too_long",
    429: "rate_limit",
}
_PASSING = ("rate_limit", "unavailable", "timeout", "network", "empty", "garbled")


class ModelError(Exception):
    def __init__(self, reason: Reason, detail: str = "", retry_after: float = 0) -> None:
        super().__init__(" ".join(detail[:2000].encode(errors="replace").decode().split())[:400])
        self.reason = reason
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        return self.reason in _PASSING


def classify(status: int, body: object, retry_after: float = 0) -> ModelError:
    """`status` is 200 for an error that arrives inside a stream."""
    if isinstance(body, list) and body:  # as Gemini wraps it
        body = body[0]
    error = body.get("error", body) if isinstance(body, dict) else body
    message = str(error.get("message") or error if isinstance(error, dict) else error)
    if status == 200 and isinstance(error, dict):
        code = error.get("code")
        status = code if isinstance(code, int) and 400 <= code < 600 else status
        status = 400 if error.get("type") == "invalid_request_error" else status
    said = str(error).lower()
    worded = next((reason for reason, words in _WORDINGS.items() if re.search(words, said)), None)
    if status == 429 and worded != "quota":
        worded = None  # "too many tokens a minute" is not a full window
    if status == 413:
        worded = None  # one request that is over a minute's allowance never passes by waiting
    reason = worded or _STATUSES.get(status, "rejected" if 400 <= status < 500 else "unavailable")
    return ModelError(reason, message if status == 200 else f"{status}: {message}", retry_after)
