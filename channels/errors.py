"""Why a platform call failed. Each kind tells the caller what to do next."""

# What reading a payload of an unforeseen shape can raise.
MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class ChannelError(Exception):
    pass


class Unavailable(ChannelError):
    """Try again later. A send may or may not have landed."""


class RateLimited(ChannelError):
    def __init__(self, seconds: float, everywhere: bool = True) -> None:
        super().__init__(f"rate limited for {seconds:g} s")
        self.seconds = seconds
        self.everywhere = everywhere  # and not in this chat alone


class BadCredentials(ChannelError):
    """Only the operator can mend this. The text names the fix."""


class SignedOut(BadCredentials):
    """`peergate login` mends this while the gateway runs, so the channel is tried again."""


class Rejected(ChannelError):
    """This content is refused for good; a plainer form of it may pass."""


class TooLarge(Rejected):
    def __init__(self, limit: int) -> None:
        super().__init__(f"over the limit of {limit} bytes")
        self.limit = limit


class Unreachable(ChannelError):
    """The bot is blocked in this chat, or removed from it."""


class WindowClosed(ChannelError):
    """The send's ticket is spent or too old, or it had none and needed one."""


class MessageGone(ChannelError):
    """The message to edit no longer exists."""


class ThreadGone(ChannelError):
    """The thread is deleted or closed, but its chat is still there."""


class ChatMoved(ChannelError):
    def __init__(self, new_id: str) -> None:
        super().__init__(f"the chat is now {new_id}")
        self.new_id = new_id
