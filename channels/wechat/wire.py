"""The parts of iLink's JSON that we read. Almost any field may be missing."""

from typing import Any

from msgspec import Struct

TEXT, IMAGE, VOICE, FILE, VIDEO = range(1, 6)  # `Item.type`
FROM_BOT = 2  # `Envelope.message_type`

Id = int | str  # 64 bits, unsigned


class Media(Struct, frozen=True):
    encrypt_query_param: str = ""
    full_url: str = ""
    aes_key: str = ""


class Content(Struct, frozen=True):
    """The fields of all five kinds of item."""

    text: str = ""
    media: Media = Media()
    aeskey: str = ""
    encode_type: int = 0
    file_name: str = ""
    len: int | str = ""
    video_size: int = 0


class Reference(Struct, frozen=True):
    svr_id: Id = ""
    title: str = ""
    message_item: "Item | None" = None


class Item(Struct, frozen=True):
    type: int = 0
    msg_id: Id = ""
    ref_msg: Reference | None = None
    text_item: Content | None = None
    image_item: Content | None = None
    voice_item: Content | None = None
    file_item: Content | None = None
    video_item: Content | None = None


class Envelope(Struct):
    from_user_id: str
    message_id: Id | None = None
    message_type: int = 0
    group_id: str | None = None
    create_time_ms: int | None = None
    context_token: str | None = None
    item_list: Any = None  # read apart, so that the sender of a strange item can be told


class Updates(Struct):
    msgs: list[Any] | None = None
    get_updates_buf: str | None = None
    longpolling_timeout_ms: int = 0


class Sent(Struct):
    message_id: Any = None  # whatever it holds, the message has landed


class Config(Struct):
    typing_ticket: str = ""


class UploadPlace(Struct):
    upload_full_url: str = ""
    upload_param: str = ""


class QrCode(Struct):
    qrcode: str
    qrcode_img_content: str  # the address to draw as a QR code


class QrStatus(Struct):
    status: str = "wait"
    redirect_host: str = ""
    bot_token: str = ""
    ilink_bot_id: str = ""
    ilink_user_id: str = ""
    baseurl: str = ""


class Nothing(Struct):
    pass
