"""The fields that are read from QQ's frames and answers. Others are ignored."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

Id = Annotated[str, Meta(pattern=r"\A[!-~]*\Z")]

QUOTING = 103  # a `message_type`
BUTTON = 11  # an interaction's `type`


class Frame(Struct):
    op: int
    d: Any = None
    s: int = 0
    t: str = ""
    id: Id = ""


class Hello(Struct):
    heartbeat_interval: Annotated[float, Meta(gt=0)]  # milliseconds


class Ready(Struct):
    session_id: Id


class User(Struct):
    id: Id = ""
    user_openid: Id = ""
    member_openid: Id = ""
    username: str = ""
    bot: bool = False
    is_you: bool = False
    scope: str = ""  # of a mention; "all" is everyone
    share_url: str = ""  # the bot's own


class Attachment(Struct):
    url: str = ""
    content_type: str = ""
    filename: str = ""
    size: int = 0
    voice_wav_url: str = ""
    asr_refer_text: str = ""


class Ark(Struct):
    """A shared link, place or mini app."""

    fields: dict[str, Any] = {}


class Element(Struct, kw_only=True):
    """What a message says, or a message within it."""

    msg_idx: Id = ""
    author: User = field(default_factory=User)
    content: str = ""
    attachments: list[Attachment] = []
    mentions: list[User] = []
    ark_data: Ark | None = None
    msg_elements: list["Element"] = []


class Reference(Struct):
    message_id: Id = ""


class Message(Element, kw_only=True):
    id: Id
    message_type: int = 0
    group_openid: Id = ""
    channel_id: Id = ""
    guild_id: Id = ""
    mention_everyone: bool = False
    message_reference: Reference = field(default_factory=Reference)


class Resolved(Struct):
    button_data: str = ""


class InteractionData(Struct):
    resolved: Resolved


class Interaction(Struct):
    id: Id
    type: int
    data: InteractionData
    user_openid: Id = ""
    group_openid: Id = ""
    group_member_openid: Id = ""


class Change(Struct):
    """The bot was added to a group, or allowed to speak first."""

    openid: Id = ""
    group_openid: Id = ""
    op_member_openid: Id = ""


class Outcome(Struct):
    code: int = 0
    err_code: int = 0
    message: Any = ""  # except where it is the message that was asked for


class Grant(Struct):
    access_token: Id
    expires_in: int


class Gateway(Struct):
    url: str


class Named(Struct):
    name: str = ""


class Extra(Struct):
    ref_idx: Id = ""


class Sent(Struct):
    id: Id = ""
    ext_info: Extra = field(default_factory=Extra)

    @property
    def quoted_as(self) -> str:
        """The id that a quote of this message will carry."""
        return self.ext_info.ref_idx or self.id


class Part(Struct):
    index: int
    presigned_url: str


class Prepared(Struct):
    upload_id: str
    block_size: int
    parts: list[Part] = []


class Uploaded(Struct):
    file_info: str
