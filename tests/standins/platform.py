"""What the contract suite and the benchmarks ask of each platform's stand-in."""

from abc import ABC, abstractmethod

from .serving import Server


class Platform(Server, ABC):
    name: str  # as in the configuration
    secrets: tuple  # what the gateway must never print
    prefix = "/"
    # Markdown that would ping people or draw a control here if it were passed on as it is.
    dangerous: str

    # What the real platform can do, and so what the gateway must do there.
    has_groups = True
    has_threads = True
    has_buttons = True
    has_edits = True
    has_sheets = False  # several inputs at once
    has_previews = True  # in private chats
    has_typing = True  # at no cost in quota
    has_names = True
    dedups = False  # a send whose answer was lost can be repeated, or found, without a duplicate
    media = ("image", "audio", "video")  # what it shows natively

    def __init__(self, validate=True):
        """Benchmarks pass `validate=False`: no schema checks or rate limits, which cost CPU."""
        super().__init__()
        self.validate = validate
        self.log_tail = lambda: ""  # shown when a wait times out

    @property
    @abstractmethod
    def connections(self):
        """A count that rises when the gateway has connected, and would now get what is said."""

    @abstractmethod
    def settings(self):
        """The channel's table without `allow` and `owners`, with every address on loopback."""

    async def prepare(self, gateway, channel):
        """Do what an operator does before the first start, such as signing in."""

    @abstractmethod
    def account(self, number):
        """The id that `allow` knows the person with this number by."""

    @abstractmethod
    def person(self, number, name, is_bot=False):
        """A `Person`."""

    def group(self, title):
        """A `Chat` that the bot is in. `allow` takes its `id`."""
        raise NotImplementedError

    @abstractmethod
    def revoke_credentials(self):
        """Refuse the bot from now on, as the platform does. These refusals are expected."""

    @abstractmethod
    def drop_link(self):
        """Cut the socket or the poll, with no goodbye."""

    @abstractmethod
    def redeliver(self, message):
        """Deliver a person's message again."""

    @abstractmethod
    def rate_limit(self, times):
        """Refuse the next sends in the platform's way, asking for a wait of 1 s at most."""

    @abstractmethod
    def lose_answer(self):
        """Let the next send land, then drop the connection without answering."""


class Person(ABC):
    """Acts in their private chat, `chat`, unless given another. Each act returns its message.

    What is said while the gateway is down reaches it only as it would on the real platform. The
    bot's answer to a message shows in `message.answered_in`: its chat, or a thread under it.
    """

    def __init__(self, account, name, chat):
        self.id, self.name, self.chat = account, name, chat
        self.sees, self.is_offered, self.sees_draft = chat.sees, chat.is_offered, chat.sees_draft
        self.replies, self.transcript = chat.replies, chat.transcript

    @abstractmethod
    def says(self, text, chat=None, reply_to=None):
        """Without mentioning the bot. `reply_to` quotes a message, in the platform's way."""

    def mentions(self, text, chat, reply_to=None):
        raise NotImplementedError

    def mentions_everyone(self, text, chat):
        raise NotImplementedError

    def opens_thread(self, under):
        """Return the `Chat` of a new thread under a message in a group."""
        raise NotImplementedError

    @abstractmethod
    def sends_file(self, name, data):
        """As a document."""

    @abstractmethod
    def sends_photos(self, *images):
        """As the app sends several that were picked together."""

    @abstractmethod
    def sends_voice(self, data):
        """A voice note with no transcript, that reaches a bot as this audio."""

    async def presses(self, label, card, times=1):
        """Press a button, more than once before the card can change. Return the last notice."""
        raise NotImplementedError

    async def submits(self, card, answers):
        """Fill in the card's inputs and submit them. Return the notice.

        By input label: a string or a date as YYYY-MM-DD, an option, a list of options, or a bool
        for a lone box. An input that is left out keeps what it holds.
        """
        raise NotImplementedError
