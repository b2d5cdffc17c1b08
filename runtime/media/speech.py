"""Speech to text, by a provider if one is named for it, else on this machine."""

import asyncio
import functools
import io
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from runtime.providers.errors import ModelError
from runtime.providers.models import Meter, Models

MAX_VOICE = 5 << 20  # bytes: about half an hour
_THREAD = ThreadPoolExecutor(1, "speech")  # the model uses every core by itself

Trouble = Literal["unset", "long", "format", "failed", "silent", "budget"]


class Untranscribed(Exception):
    def __init__(self, trouble: Trouble, detail: object = "") -> None:
        super().__init__(f"{trouble}: {detail}")
        self.trouble = trouble


@dataclass(frozen=True)
class Listener:
    models: Models
    model: str | None  # a provider's
    whisper: str  # a local one, by name or folder
    cache: Path

    async def transcribe(self, name: str, data: bytes, meter: Meter) -> str:
        if len(data) > MAX_VOICE:
            raise Untranscribed("long")
        if self.model:
            try:
                text = await self.models.transcribe(self.model, name, data, meter)
            except ModelError as error:
                raise Untranscribed(
                    "format" if error.reason == "rejected" else "failed", error
                ) from None
        elif find_spec("faster_whisper"):
            text = await asyncio.get_running_loop().run_in_executor(_THREAD, self._locally, data)
        else:
            raise Untranscribed("unset")
        if not text.strip():
            raise Untranscribed("silent")
        return text.strip()

    def _locally(self, data: bytes) -> str:
        for switch in ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY"):
            os.environ.setdefault(switch, "1")
        from av import FFmpegError
        from faster_whisper import decode_audio

        try:
            audio = decode_audio(io.BytesIO(data))
        except (FFmpegError, IndexError) as error:
            raise Untranscribed("format", error) from None
        try:
            segments, _ = _whisper(self.whisper, self.cache).transcribe(audio, vad_filter=True)
            return "".join(segment.text for segment in segments)
        except Exception as error:  # noqa: BLE001 - its download can fail in a dozen libraries
            raise Untranscribed("failed", error) from None


@functools.cache
def _whisper(name: str, cache: Path) -> Any:
    from faster_whisper import WhisperModel

    return WhisperModel(name, device="cpu", compute_type="int8", download_root=str(cache))
