"""The parts of Slack's payloads that we read. Any other field is ignored."""

from typing import Any

from msgspec import Struct, field

Json = dict[str, Any]


class Me(Struct):
    user_id: str
    user: str = ""
    team_id: str = ""
    team: str = ""


class Excerpt(Struct):
    content: str = ""
    has_more: bool = False


class Transcription(Struct):
    preview: Excerpt = field(default_factory=Excerpt)


class File(Struct):
    id: str
    name: str | None = None
    size: int = 0
    subtype: str = ""
    is_external: bool = False
    url_private: str = ""
    url_private_download: str = ""
    transcription: Transcription | None = None


class Attached(Struct):
    """What stands under a message: a forwarded one, a link's preview, or another app's content."""

    is_msg_unfurl: bool = False
    author_id: str = ""
    author_name: str = ""
    ts: str | float = ""
    text: str = ""
    fallback: str = ""
    files: list[File] = []
    blocks: list[Json] = []
    message_blocks: list[Json] = []


class Root(Struct):
    user: str = ""


class Message(Struct):
    ts: str
    user: str = ""
    user_team: str = ""
    team: str = ""
    bot_id: str | None = None
    subtype: str | None = None
    thread_ts: str = ""
    parent_user_id: str = ""
    root: Root | None = None  # in its place, in a reply that was also sent to the channel
    text: str = ""
    blocks: list[Json] = []
    files: list[File] = []
    attachments: list[Attached] = []

    @property
    def thread(self) -> str:
        """The thread that it is in. A message with replies names itself, but is in none."""
        return "" if self.thread_ts == self.ts else self.thread_ts


class Named(Struct):
    id: str


class Option(Struct):
    value: str


class State(Struct):
    """What one input holds."""

    value: str | None = None
    selected_date: str | None = None
    selected_option: Option | None = None
    selected_options: list[Option] | None = None


class States(Struct):
    values: dict[str, dict[str, State]] = {}


class Action(Struct):
    value: str


class Container(Struct):
    message_ts: str
    thread_ts: str = ""


class Pressed(Struct):
    trigger_id: str
    user: Named
    channel: Named
    container: Container
    actions: list[Action]
    message: Message | None = None
    state: States | None = None


class SlashCommand(Struct):
    trigger_id: str
    user_id: str
    channel_id: str
    text: str = ""
