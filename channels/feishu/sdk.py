"""The parts of lark-oapi that we use, each from its own module: its packages hold 11,000."""

import importlib
from typing import Any


def _load(module: str) -> Any:
    return importlib.import_module(f"lark_oapi.{module}")


def builder(service: str, name: str) -> Any:
    module = _load(f"api.{service}.model.{name}_request")
    return getattr(module, f"{name.title().replace('_', '')}Request").builder


Frame = _load("ws.pb.pbbp2_pb2").Frame
ws = _load("ws.const")

create_message = builder("im.v1", "create_message")
reply_message = builder("im.v1", "reply_message")
patch_message = builder("im.v1", "patch_message")
get_message = builder("im.v1", "get_message")
list_message = builder("im.v1", "list_message")
get_message_resource = builder("im.v1", "get_message_resource")
create_message_reaction = builder("im.v1", "create_message_reaction")
delete_message_reaction = builder("im.v1", "delete_message_reaction")
create_image = builder("im.v1", "create_image")
create_file = builder("im.v1", "create_file")
get_chat = builder("im.v1", "get_chat")
basic_batch_user = builder("contact.v3", "basic_batch_user")
create_card = builder("cardkit.v1", "create_card")
update_card = builder("cardkit.v1", "update_card")
settings_card = builder("cardkit.v1", "settings_card")
content_card_element = builder("cardkit.v1", "content_card_element")
