"""Calendars, notes and issues: each for those whom its `allow` names."""

from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from gateway.access import Seat
from gateway.config.connections import GitHubSettings
from gateway.kits.arguments import lenient_list
from gateway.kits.connections_vault import VaultTools
from gateway.kits.kit import NOT_PERMITTED, ChatContext, Kit, Offer, Shop, permit
from runtime.connections.feeds import Feed, Span, agenda
from runtime.connections.github import GitHub
from runtime.roles import Role
from runtime.tools.tool import Plan, Tool, ToolError, tool
from runtime.web.client import Route
from runtime.workspace import Workspace

Labels = Annotated[list[str], lenient_list()]


class Connections(Kit):
    names = ("calendar_events", *VaultTools.names, "github_issues", "github_create_issue")
    sections = ("connections", "web", "workspaces", "profiles")  # a vault must not overlap those

    def __init__(self, shop: Shop) -> None:
        super().__init__(shop)
        settings, web = shop.config.connections, shop.config.web
        route = Route(web.proxy, web.no_proxy)
        self._feeds = [
            (feed.allow, Feed(name, feed.url, feed.email, feed.cache, route, web.guard))
            for name, feed in settings.calendars.items()
        ]
        self._offers: list[tuple[frozenset[str], Sequence[Tool], str]] = []
        if self._feeds:
            anyone = frozenset[str]().union(*(allow for allow, _ in self._feeds))
            calendar = tool("read", repeatable=True, planner=self._plan)(self.calendar_events)
            self._offers.append((anyone, [calendar], ""))
        if vault := settings.vault:
            self._offers.append((vault.allow, VaultTools(shop, vault).tools, ""))
        if github := settings.github:
            named = f"GitHub repositories: {', '.join(sorted(github.repositories))}"
            self._offers.append((github.allow, _Issues(github, route).tools, named))

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        offered = [(tools, text) for allow, tools, text in self._offers if seat.is_offered(allow)]
        return Offer(
            [each for tools, _ in offered for each in tools], "".join(text for _, text in offered)
        )

    async def calendar_events(
        self,
        context: ChatContext,
        start: str = "",
        days: Annotated[int, Field(ge=1, le=366)] = 1,
        query: str = "",
    ) -> str:
        """List calendar events from `start` (YYYY-MM-DD, default today), or those with `query`."""
        try:
            first = date.fromisoformat(start.strip()[:10]) if start else context.today
        except ValueError:
            raise ToolError("Write `start` as YYYY-MM-DD.") from None
        if not 1900 <= first.year <= 2200:
            raise ToolError("`start` must lie between 1900 and 2200.")
        span = Span(first, days, str(context.seat.zone), query[:200])
        return await agenda(self._feeds_of(context.seat), span, context.seat.peer.id)

    def _plan(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        return Plan("read", repeatable=True, seconds=60 + 30 * len(self._feeds_of(context.seat)))

    def _feeds_of(self, seat: Seat) -> list[Feed]:
        if feeds := [feed for allow, feed in self._feeds if seat.may_use(allow)]:
            return feeds
        raise ToolError(NOT_PERMITTED)


class _Issues:
    def __init__(self, settings: GitHubSettings, route: Route) -> None:
        self._settings = settings
        self._github = GitHub(settings.api_base, settings.token, route)
        self.tools = [
            tool("read", repeatable=True, planner=self._plan_list)(self.github_issues),
            tool("outside", repeatable=False, planner=self._plan_create)(self.github_create_issue),
        ]

    async def github_issues(
        self,
        repository: str,
        state: Literal["open", "closed", "all"] = "open",
        labels: Labels = [],  # noqa: B006
        page: Annotated[int, Field(ge=1)] = 1,
    ) -> str:
        """List GitHub issues, newest first."""
        return await self._github.issues(self._named(repository), state, labels, page)

    async def github_create_issue(
        self,
        repository: str,
        title: Annotated[str, Field(max_length=256)],
        body: Annotated[str, Field(max_length=65_536)] = "",
        labels: Labels = [],  # noqa: B006
    ) -> str:
        """Create a GitHub issue."""
        return await self._github.create(self._named(repository), title.strip(), body, labels)

    def _plan_list(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        permit(context.seat, self._settings.allow)
        return Plan("read", repeatable=True)

    def _plan_create(self, context: ChatContext, arguments: dict[str, Any]) -> Plan:
        permit(context.seat, self._settings.allow)
        if not arguments["title"].strip():
            raise ToolError("`title` is empty.")
        return Plan("outside", repeatable=False, scope=self._named(arguments["repository"]))

    def _named(self, given: str) -> str:
        known = sorted(self._settings.repositories)
        if found := next((name for name in known if name.lower() == given.strip().lower()), None):
            return found
        raise ToolError(f"Not permitted. `repository` must be one of: {', '.join(known)}")
