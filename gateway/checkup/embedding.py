"""Loads the embedding model as memory would. It is downloaded only on request."""

import os
from collections.abc import AsyncIterator
from pathlib import Path

from channels.findings import Finding
from gateway.checkup.running import Check
from gateway.config.memory import MemorySettings
from gateway.home import Home
from runtime.memory.embedder import Embedder, Unavailable

_DOWNLOAD_SECONDS = 3600


def check_embedding(home: Home, settings: MemorySettings, download: bool) -> Check:
    findings = _findings(home, settings, download)
    return Check("embedding model", findings, seconds=_DOWNLOAD_SECONDS if download else None)


async def _findings(home: Home, settings: MemorySettings, download: bool) -> AsyncIterator[Finding]:
    if not (name := settings.embedding_model):
        text = "None is set, so memory is searched by keyword alone."
        yield Finding(
            "note", text, "To search by meaning too, set `embedding_model` under [memory]."
        )
        return
    cache, is_folder = home.path / "models", settings.is_folder
    model = settings.model_under(home.path)
    if not download:
        os.environ["HF_HUB_OFFLINE"] = "1"  # which the model's process inherits
    if (download or is_folder or cache.exists()) and await _works(model, cache, download):
        yield Finding("ok", f"{name} loads and works.")
    elif is_folder or download:
        fix = "Check `embedding_model` under [memory]. " + (
            "The folder must hold an ONNX model and its tokenizer."
            if is_folder
            else "This machine must reach Hugging Face, or a mirror in HF_ENDPOINT."
        )
        yield Finding(
            "warning", f"{name} cannot be had, so memory is searched by keyword alone.", fix
        )
    else:
        yield Finding(
            "note",
            f"There is no working copy of {name} here yet. Memory fetches it on first use.",
            "To fetch it now, run `peergate doctor --download`.",
        )


async def _works(model: str, cache: Path, patient: bool) -> bool:
    embedder = Embedder(model, cache, idle_seconds=60)
    try:
        async with embedder.using(patient) as child:
            return bool(await child.ask("embed", ["Is this thing on?"]))
    except Unavailable:
        return False
    finally:
        await embedder.close()
