"""The parts of lark-oapi that we use, imported without the rest.

Its packages import all their children: 11,000 modules, which take seconds and 140 MB. So the
packages above our modules are stood up empty for the length of the import. Nothing is left in
`sys.modules`, and other code can still import the whole SDK.
"""

import contextlib
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def _privately() -> Iterator[None]:
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            if name.partition(".")[0] == "lark_oapi":
                del sys.modules[name]


def _load(module: str) -> Any:
    path = ["lark_oapi", *module.split(".")]
    for depth in range(1, len(path)):
        package = ".".join(path[:depth])
        if package not in sys.modules and (spec := importlib.util.find_spec(package)):
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(".".join(path))


def _builder(service: str, name: str) -> Any:
    module = _load(f"api.{service}.model.{name}_request")
    return getattr(module, f"{name.title().replace('_', '')}Request").builder


with _privately():
    Frame = _load("ws.pb.pbbp2_pb2").Frame
    ws = _load("ws.const")

    create_message = _builder("im.v1", "create_message")
    reply_message = _builder("im.v1", "reply_message")
    patch_message = _builder("im.v1", "patch_message")
    get_message = _builder("im.v1", "get_message")
    list_message = _builder("im.v1", "list_message")
    get_message_resource = _builder("im.v1", "get_message_resource")
    create_message_reaction = _builder("im.v1", "create_message_reaction")
    delete_message_reaction = _builder("im.v1", "delete_message_reaction")
    create_image = _builder("im.v1", "create_image")
    create_file = _builder("im.v1", "create_file")
    get_chat = _builder("im.v1", "get_chat")
    basic_batch_user = _builder("contact.v3", "basic_batch_user")
    create_card = _builder("cardkit.v1", "create_card")
    update_card = _builder("cardkit.v1", "update_card")
    settings_card = _builder("cardkit.v1", "settings_card")
    content_card_element = _builder("cardkit.v1", "content_card_element")
