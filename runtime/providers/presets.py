"""What differs between vendors that share a wire format. The data is in presets.toml."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec

Json = dict[str, Any]


class Preset(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    title: str
    wire: Literal["anthropic", "openai"] = "openai"

    origin: str = ""  # none if each customer has their own
    root: str = "/v1"
    port: int | None = None  # of a local host that is given with no scheme and no port
    other_paths: str = ""  # matches the end of an address copied from another of the vendor's APIs
    headers: dict[str, str] = {}

    needs_key: bool = True
    key_header: str = ""  # none for a bearer token, which both SDKs send
    key_variable: str = ""
    url_variable: str = ""
    region_variables: tuple[str, ...] = ()
    chat_model: str = ""  # none if the operator names the models
    flash_model: str = ""

    # The rest is for chat completions.
    body: Json = {}  # fields of every request
    asks_for_usage: bool = True  # otherwise it comes unasked
    limit_field: str = "max_tokens"
    efforts: dict[str, str | Json] = {}  # for one it lacks: the nearest, or fields to send instead
    plain_schemas: bool = False  # OpenAPI's subset of JSON Schema
    short_call_ids: bool = False  # nine letters and digits
    answers_results: bool = False  # a person cannot speak straight after a tool
    reply_defaults: Json = {}  # what it demands on a past reply, even another model's
    call_defaults: Json = {}  # and on that reply's first call
    families: dict[str, Json] = {}  # changes to the above, by a pattern in the model's name

    def for_model(self, name: str) -> "Preset":
        for pattern, changes in self.families.items():
            if re.search(pattern, name):
                return msgspec.structs.replace(self, **changes)
        return self


PRESETS = msgspec.toml.decode(
    Path(__file__).with_suffix(".toml").read_bytes(), type=dict[str, Preset]
)
