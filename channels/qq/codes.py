"""What QQ's error codes mean for the caller."""

from channels import errors

UNDER_REVIEW = {304023, 304024}  # accepted, and shown once a moderator has passed it

_BAD_TOKEN = {11241, 11242, 11243, 11244}
_WRONG_KEYS = "QQ refused `app_id` and `app_secret`; copy both from https://q.qq.com"
_FIXES = {
    100007: _WRONG_KEYS,
    100016: _WRONG_KEYS,
    11265: "QQ has banned this bot; see https://q.qq.com",
    11298: "this host is not on the bot's IP allowlist; add it at https://q.qq.com",
}
# QQ never says how long to wait. The longer waits are for limits that count by the minute.
_WAITS = {20028: 1, 50002: 1, 1100308: 1} | dict.fromkeys([22009, 100001, 100017, 40034100], 10)
_SPENT = {304026, 304027, 304103, 40034005, 40034024, 40034025, 40034026, 40034027, 40034128}
_NOT_PROACTIVE = {304022, *range(304045, 304051), 40034102, 40034105, 40054013}
_MUTED = {850018, 40054002}
_CLOSED = _SPENT | _NOT_PROACTIVE | _MUTED
_GONE = {10003, 10004, 304031, 304032, 40034101, 40054003, 40054004}
_PASSING = {
    *(11252, 11263, 11281, 50001, 304018, 850027, 1100300),
    *(40034004, 40054006, 40054016, 40093001, 50055001, 50055002),
}
# About the content, whatever HTTP status they come with.
_CONTENT = {304003, 304020, 304025, 850019, 850031, 1100101, 40034006, 40054010, 40093002}


class Duplicate(errors.WindowClosed):
    """This reply's `msg_seq` has been used."""


class BadToken(errors.Unavailable):
    """The next try needs a new access token."""


def classified(status: int, codes: set[int], message: str) -> errors.ChannelError:
    """An answer can carry two codes: an old one and its successor."""
    text = f"{message} (HTTP {status}, code {'/'.join(map(str, sorted(codes))) or 'none'})"
    for code in codes:
        if code in _FIXES:
            return errors.BadCredentials(_FIXES[code])
        if code in _WAITS:
            return errors.RateLimited(_WAITS[code])
    if 40054005 in codes:
        return Duplicate(text)
    if codes & _CLOSED:
        return errors.WindowClosed(text)
    if codes & _GONE:
        return errors.Unreachable(text)
    if status == 429:
        return errors.RateLimited(1)
    if status == 401 or codes & _BAD_TOKEN:
        return BadToken(text)
    if codes & _CONTENT or status == 413:
        return errors.Rejected(text)
    if codes & _PASSING or not codes or status >= 500:
        return errors.Unavailable(text)
    return errors.Rejected(text)
