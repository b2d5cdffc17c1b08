"""`[memory]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section


class MemorySettings(Section):
    # A name on Hugging Face, or a folder. Empty for keywords alone.
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    unload_after: Annotated[float, Field(gt=0)] = 600  # seconds
    extract: bool = True
    auto_recall: bool = False
    rewrite_query: bool = False
    half_life_days: Annotated[float, Field(gt=0)] = 90
