"""The parts of lark-oapi that we use, imported without the rest.

Its packages import all their children: 11,000 modules, which take seconds and 140 MB. So each
package above our modules runs its `__init__` only if other code asks it for a name.
"""

import importlib
import importlib.util
import sys
from typing import Any


def _postpone(name: str) -> None:
    spec = importlib.util.find_spec(name)
    assert spec, f"{name} is missing"
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def on_first_use(attribute: str) -> Any:
        if attribute.startswith("_") and attribute != "__all__":  # a tool looking around
            raise AttributeError(attribute)
        del vars(package)["__getattr__"]
        assert spec.loader
        spec.loader.exec_module(package)
        return getattr(package, attribute)

    vars(package)["__getattr__"] = on_first_use
    parent, _, child = name.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, package)


def _load(module: str) -> Any:
    path = ["lark_oapi", *module.split(".")]
    for depth in range(1, len(path)):
        if (package := ".".join(path[:depth])) not in sys.modules:
            _postpone(package)
    return importlib.import_module(".".join(path))


def _builder(service: str, name: str) -> Any:
    module = _load(f"api.{service}.model.{name}_request")
    return getattr(module, f"{name.title().replace('_', '')}Request").builder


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
