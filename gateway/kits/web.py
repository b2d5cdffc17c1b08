"""Reading and searching the web."""

import contextlib
from typing import Annotated, Any

from pydantic import Field

from gateway.access import Seat
from gateway.kits.kit import ChatContext, Kit, Offer, Shop
from gateway.kits.skills import Skills
from gateway.kits.terminal import Terminal
from runtime.child import Unworkable, in_child
from runtime.roles import Role
from runtime.tools.files import FILE_TOOLS
from runtime.tools.tool import Output, Plan, ToolError, tool
from runtime.web.client import Route
from runtime.web.fetch import download, web_url
from runtime.web.provenance import urls_in, was_given
from runtime.web.reading import Document, read_download
from runtime.web.search import Search
from runtime.web.shelf import Shelf
from runtime.workspace import Workspace

_READERS = {each.name for each in FILE_TOOLS if each.effect == "read"}
_READERS |= {Skills.use_skill.__name__, Skills.find_skills.__name__}  # a skill may be a file there
_WRITERS = {each.name for each in FILE_TOOLS if each.effect != "read"} | {*Terminal.names}
_READERS |= {"vault_read", "vault_list", "vault_search"}
_WRITERS |= {"spawn_agent", "vault_write", "vault_edit"}
_ECHOES = {
    "memory_search",
    "history_search",
    "spawn_agent",
    "find_roles",
    "schedule",
    "script_exec",
}


class Web(Kit):
    names = ("web_fetch", "web_search")
    sections = ("web",)

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        web = shop.config.web
        self._route = Route(web.proxy, web.no_proxy)
        self._shelf = Shelf()
        tools = [tool("read", repeatable=True, planner=_plan)(self.web_fetch)]
        if web.service:
            origin = web.searxng_url if web.service == "searxng" else web.api_base
            key = {"brave": web.brave_api_key, "tavily": web.tavily_api_key}.get(web.service, "")
            self._search = Search(web.service, origin, key, self._route)
            tools.append(tool("read", repeatable=True)(self.web_search))
        self._offer = Offer(tools)

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        return self._offer

    async def release(self, peer_id: int) -> None:
        self._shelf.clear(peer_id)

    async def web_fetch(
        self,
        context: ChatContext,
        url: str,
        page: Annotated[int, Field(ge=1)] = 1,
        whole: bool = False,
    ) -> Output:
        """Read a web page or PDF. Copy URLs exactly. `whole` keeps menus and link lists."""
        key = (context.seat.peer.id, context.conversation.id, web_url(url), whole)
        document = self._shelf.get(key) if page > 1 else None
        if document is None:
            document = await self._read(context, url, whole)
            self._shelf.put(key, document)
        count = len(document.pages)
        if page > count:
            raise ToolError(f"It has only {count} page(s).")
        text = f"[From {document.url}]\n{document.pages[page - 1]}"
        if count > 1:
            further = f": fetch it again with page={page + 1} for more" if page < count else ""
            text += f"\n[Part {page} of {count}{further}]"
        return Output(text, pictures=tuple(document.pictures) if page == 1 else ())

    async def web_search(self, query: str) -> str:
        """Search the web."""
        return await self._search(query)

    async def _read(self, context: ChatContext, text: str, whole: bool) -> Document:
        url = web_url(text)
        # Allowing one site must not let the model send data on through that site's redirects.
        granted = (context.seat.person.id, "web_fetch", url.raw_host) in context.history.allowed
        may_leave = not granted or _was_given(context, text)
        found = await download(url, self._route, self.config.web.guard, may_leave)
        found.whole = whole
        try:
            return await in_child(read_download, found, whose=context.seat.peer.id)
        except Unworkable as error:
            raise ToolError(f"It cannot be read: {error}.") from None


def _plan(context: ChatContext, arguments: dict[str, Any]) -> Plan:
    if _was_given(context, arguments["url"]):
        return Plan("read", repeatable=True)
    return Plan("outside", repeatable=True, scope=web_url(arguments["url"]).raw_host or "")


def links_given(context: ChatContext, text: str) -> tuple[str, ...]:
    """The URLs in a model's text that it could fetch unasked, and so can hand on to an errand."""
    links = []
    for url in urls_in(text)[:20]:
        with contextlib.suppress(ToolError):
            links += [url] * _was_given(context, url)
    return tuple(links)


def _was_given(context: ChatContext, url: str) -> bool:
    return was_given(url, context.history.messages, _READERS, _WRITERS, _ECHOES)
