"""Asks for a model on the first start, and saves the answer."""

import getpass
import json

from pydantic import ValidationError

from gateway.config.load import NoModel
from gateway.home import Home
from runtime.providers.endpoint import Endpoint
from runtime.providers.presets import PRESETS

_CHOICES = {"1": "anthropic", "2": "openai", "3": "other"}
_MENU = f"""\
Peergate needs a model.
  1. Anthropic
  2. OpenAI
  3. Another server that speaks OpenAI's format
Or by name: {", ".join(name for name in PRESETS if name not in _CHOICES.values())}"""


def ask_for_key(home: Home) -> None:
    print(_MENU)
    try:
        table = _ask()
    except EOFError:
        raise NoModel(home) from None
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in table.items()]
    if home.config.exists():
        home.config.chmod(0o600)  # it is about to hold a key
    home.add_to_config("\n".join(["", "[[providers]]", *lines, ""]))
    print(f"Saved in {home.config}.\n")


def _ask() -> dict[str, object]:
    while True:
        typed = input("Which one? ").strip(" .").lower()
        kind = _CHOICES.get(typed, typed)
        if kind != "other" and kind not in PRESETS:
            print("Type 1, 2 or 3, or one of the names.")
            continue
        table = _ask_where(kind)
        optional = ", or Enter for none" if kind == "other" or not PRESETS[kind].needs_key else ""
        table["api_key"] = getpass.getpass(f"API key (hidden{optional}): ").strip(" \t'\"")
        try:
            Endpoint.model_validate(table)
        except ValidationError as error:
            fault = error.errors()[0]
            print(*fault["loc"][:1], fault["msg"].removeprefix("Value error, "), sep=": ")
        else:
            if table["api_key"] or optional:
                return table
            print("That provider needs a key.")


def _ask_where(kind: str) -> dict[str, object]:
    name = "openai" if kind == "other" else kind
    preset = PRESETS[name]
    table: dict[str, object] = {"id": "main", "provider": name}
    if kind == "other" or not preset.origin:
        table["base_url"] = _required("Its address: ")
    elif preset.port:
        table["base_url"] = input(f"Its address ({preset.origin}): ").strip() or preset.origin
    if preset.region_variables:
        table["region"] = _required("Its region, such as us-east-1: ")
    default = "" if kind == "other" else preset.chat_model
    table["models"] = [default or _required("The model's name: ")]
    return table


def _required(question: str) -> str:
    while not (answer := input(question).strip()):
        pass
    return answer
