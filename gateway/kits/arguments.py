"""Reads what models write in place of the argument that a schema asks for."""

import json
import re

from pydantic import BeforeValidator

_OF_OBJECTS = re.compile(r"\s*\[\s*\{")


def lenient_list(between: str = ",") -> BeforeValidator:
    """Takes a list that is written as one string.

    Objects must be in JSON. Words need no quotes or brackets, and are parted by the pattern.
    """

    def read(value: object) -> object:
        if not isinstance(value, str):
            return value
        if _OF_OBJECTS.match(value):
            return json.loads(value)
        words = (word.strip(" \t\r\n\"'") for word in re.split(between, value.strip().strip("[]")))
        return [word for word in words if word]

    return BeforeValidator(read)
