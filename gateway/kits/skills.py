"""Skills: instructions and files that the agent loads when a task calls for them."""

import contextlib
import functools
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from channels.catalogue import Voice, shorten
from channels.markdown.blocks import BOLD, CODE, Block, Paragraph, Span
from gateway.access import Seat
from gateway.config.model import Config
from gateway.home import Home
from gateway.kits.kit import ChatContext, Kit, Offer, Order, Shop, Told
from gateway.store.outbox import Post
from runtime.roles import Role
from runtime.skills import listing
from runtime.skills.library import Found, Library
from runtime.tools.tool import in_thread, tool
from runtime.workspace import Workspace

log = logging.getLogger(__name__)

SHELF = "skills"  # in the home

Page = Annotated[int, Field(ge=1)]

_MAX_SHOWN = 40
_MAX_BROKEN = 10


def library(home: Home, config: Config | None) -> Library:
    shelves = {SHELF: home.path / SHELF}
    others = [home.path / "peers", home.roles, home.config.resolve()]
    with contextlib.suppress(RuntimeError):  # a user with no home folder
        shelves["~/.agents/skills"] = Path.home() / ".agents/skills"
    if config:
        others += [workspace.path for workspace in config.workspaces]
        others += [path for profile in config.profiles.values() for path in profile.write]
    return Library(shelves, others)


class Skills(Kit):
    # It has no `names`: a role selects by `skills`, and then needs these tools whatever it lists.
    sections = ("workspaces", "profiles")

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        self._library = library(shop.home, shop.config)
        self._use = tool("read", repeatable=True)(self.use_skill)
        self._search = tool("read", repeatable=True)(self.find_skills)

    @property
    def orders(self) -> Mapping[str, Order]:
        return {"skills": self._show}

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        found = self._find(role, workspace)
        if not found.skills:
            return Offer()
        many = len(found.skills) > listing.MAX_LISTED
        tools = (self._use, self._search) if many else (self._use,)
        return Offer(tools, listing.prompt(found.skills.values()), found.folders)

    def use_skill(self, context: ChatContext, name: str, page: Page = 1) -> str:
        """Load a skill's instructions."""
        skills = self._find(context.role, context.workspace).skills
        return listing.instructions(skills, name, context.workspace, page)

    def find_skills(self, context: ChatContext, query: str, page: Page = 1) -> str:
        """List the skills in a category, or search them by keywords."""
        skills = self._find(context.role, context.workspace).skills
        return listing.results(skills.values(), query, page)

    def _find(self, role: Role | None, workspace: Workspace) -> Found:
        found = self._library.find(workspace, role.skills if role else None)
        for broken in found.broken:
            within = f" in {workspace.root}" if broken.where.startswith(".agents") else ""
            _warn_once(f"The skill {broken.where}{within} is skipped: {broken.cause}")
        for name in found.absent:
            _warn_once(f"A role lists the skill {name}, which is missing or broken")
        return found

    async def _show(self, context: ChatContext, words: str) -> Told:
        def blocks() -> list[Block]:
            found, voice = self._find(context.role, context.workspace), context.seat.voice
            return [*_listed(found, words.strip(), voice), *_faults(found, voice)]

        return Told([Post(blocks=await in_thread(blocks))])


@functools.lru_cache(maxsize=4096)
def _warn_once(text: str) -> None:
    log.warning("%s", text)


def _listed(found: Found, query: str, voice: Voice) -> Iterator[Block]:
    skills = listing.search(found.skills.values(), query)
    if not found.skills:
        yield voice.line("skills.none", folder=Span(".agents/skills/", CODE))
    elif not skills:
        yield voice.line("skills.no_match", given=shorten(query, 80))
    elif query or len(skills) <= _MAX_SHOWN:
        yield voice.line("skills.title", count=len(skills))
        yield from _rows([(skill.name, skill.description) for skill in skills], voice)
    else:
        yield voice.line("skills.categories", count=len(skills))
        groups = listing.categories(skills).items()
        yield from _rows([(f"{c} ({len(names)})", ", ".join(names)) for c, names in groups], voice)


def _rows(rows: list[tuple[str, str]], voice: Voice) -> Iterator[Block]:
    spans = []
    for title, text in rows[:_MAX_SHOWN]:
        spans += [Span(title, BOLD), Span(f" – {shorten(text, 80)}"), Span("\n")]
    yield Paragraph(spans[:-1])
    if len(rows) > _MAX_SHOWN:
        yield voice.line("skills.more", count=len(rows) - _MAX_SHOWN)


def _faults(found: Found, voice: Voice) -> Iterator[Block]:
    for broken in found.broken[:_MAX_BROKEN]:
        yield voice.line("skills.broken", where=Span(broken.where, CODE), cause=broken.cause)
    if len(found.broken) > _MAX_BROKEN:
        yield voice.line("skills.more_broken", count=len(found.broken) - _MAX_BROKEN)
    if found.absent:
        yield voice.line("skills.absent", names=shorten(", ".join(found.absent), 300))
