"""Asks for a model on the first start, and saves the answer."""

import getpass
import json

from pydantic import ValidationError

from gateway.config.environment import DEFAULT_MODELS
from gateway.config.load import NoModel
from gateway.home import Home
from runtime.providers.endpoint import Endpoint

_MENU = """\
Peergate needs a model.
  1. Anthropic
  2. OpenAI
  3. Another server that speaks OpenAI's format (Ollama, OpenRouter, DeepSeek, vLLM, ...)"""
_CHOICES = {"1": "anthropic", "2": "openai", "3": "other"}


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
        if kind not in _CHOICES.values():
            print("Type 1, 2 or 3.")
            continue
        table: dict[str, object] = {"id": "main", "provider": "openai" if kind == "other" else kind}
        if kind == "other":
            table["base_url"] = _required("Its address: ")
            table["models"] = [_required("The model's name: ")]
        else:
            table["models"] = [DEFAULT_MODELS[kind]]
        optional = ", or Enter for none" if kind == "other" else ""
        table["api_key"] = getpass.getpass(f"API key (hidden{optional}): ").strip(" \t'\"")
        try:
            Endpoint.model_validate(table)
        except ValidationError as error:
            fault = error.errors()[0]
            print(f"{fault['loc'][0]}: {fault['msg'].removeprefix('Value error, ')}")
        else:
            if table["api_key"] or optional:
                return table
            print("That provider needs a key.")


def _required(question: str) -> str:
    while not (answer := input(question).strip()):
        pass
    return answer
