"""The code blocks of a page in docs/examples, so that a test runs what a reader would copy."""

import tomllib
from pathlib import Path

from markdown_it import MarkdownIt

_PAGES = Path(__file__).parents[2] / "docs" / "examples"


class Example:
    """`addresses` maps each that the page has to its stand-in's. Nothing else is changed."""

    def __init__(self, name, addresses=None):
        text = (_PAGES / f"{name}.md").read_text(encoding="utf-8")
        self._fences = [token for token in MarkdownIt().parse(text) if token.type == "fence"]
        for real, standin in (addresses or {}).items():
            assert any(real in fence.content for fence in self._fences), f"{name} has no {real}"
            for fence in self._fences:
                fence.content = fence.content.replace(real, standin)

    def blocks(self, language):
        return [fence.content for fence in self._fences if fence.info.strip() == language]

    def block(self, language):
        """The page's only one in this language."""
        [only] = self.blocks(language)
        return only

    @property
    def config(self):
        """All its TOML, for `gateway.configure(**example.config)`."""
        return tomllib.loads("\n".join(self.blocks("toml")))
