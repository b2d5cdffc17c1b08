"""What the manual points at exists. test_config_reference.py checks its TOML."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"


@pytest.fixture(scope="module")
def pages():
    parser = MarkdownIt().enable("table")
    files = [README, ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
    return {file: parser.parse(file.read_text(encoding="utf-8")) for file in files}


def spans(page, *kinds):
    return [span for block in page for span in block.children or [] if span.type in kinds]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = [page[at + 1].content for at, tag in enumerate(page) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(file, page):
    """Those within the repository, each as a file and an anchor."""
    for span in spans(page, "link_open", "image"):
        address = span.attrs.get("href") or span.attrs["src"]
        if "://" not in address:
            path, _, anchor = address.partition("#")
            yield (file.parent / path).resolve() if path else file, anchor


def test_every_link_and_anchor_leads_somewhere(pages):
    found = [(file, *link) for file, page in pages.items() for link in links(file, page)]
    assert len(found) > 200
    broken = [
        f"{file.name}: {target.name}#{anchor}"
        for file, target, anchor in found
        if not target.exists() or (anchor and anchor not in anchors(pages[target]))
    ]
    assert broken == []


def test_the_readme_lists_every_page(pages):
    listed = {target for target, _ in links(README, pages[README])}
    assert {file for file in pages if file.parent != ROOT} - listed == set()


def test_every_source_file_that_is_named_exists(pages):
    named = {
        path
        for file, page in pages.items()
        if file.name != "CHANGELOG.md"
        for span in spans(page, "code_inline")
        for path in re.findall(r"^(?:channels|deploy|gateway|runtime|tests)/[\w./-]+", span.content)
    }
    assert len(named) > 40
    assert [path for path in named if not (ROOT / path).exists()] == []
