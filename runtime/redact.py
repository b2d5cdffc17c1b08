"""Keeps the operator's secrets out of tool results, logs and chat."""

import json
from collections.abc import Iterable

# Anything shorter is a placeholder such as "ollama", and hiding it would mangle ordinary text.
_SHORTEST = 12


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        real = {secret for secret in secrets if len(secret) >= _SHORTEST}
        spellings = real | {json.dumps(secret, ensure_ascii=False)[1:-1] for secret in real}
        self._secrets = sorted(spellings, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[REDACTED]")
        return text
