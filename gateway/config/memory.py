"""`[memory]`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from channels.settings import Section


class MemorySettings(Section):
    embedding_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """A name on Hugging Face, or a folder. `""` for keywords alone."""
    unload_after: Annotated[float, Field(gt=0)] = 600
    """Idle seconds until the embedding model's process ends."""
    extract: bool = True
    """Draw facts from a conversation that has gone quiet."""
    auto_recall: bool = False
    """Before each turn, add the memories that bear on its message."""
    rewrite_query: bool = False
    """With `auto_recall`, have the flash model turn the chat into a query."""
    half_life_days: Annotated[float, Field(gt=0)] = 90
    """Days after which a memory has lost half of what age can take from its score."""

    @property
    def is_folder(self) -> bool:
        return self.embedding_model.startswith(("/", ".", "~"))

    def model_under(self, home: Path) -> str:
        """As the embedder takes it."""
        name = self.embedding_model
        return str(home / Path(name).expanduser()) if self.is_folder else name
