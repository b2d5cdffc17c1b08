"""Status, roles and the audit log."""

import asyncio
from importlib import metadata
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from gateway.admin import channels
from gateway.admin.calls import Asked, Call, Page, Paged, Time
from gateway.admin.live import Live
from gateway.cluster.node import Listed
from gateway.observing import health
from gateway.server import STARTED_AT
from gateway.store import audit, survey
from runtime.roles import RoleProblem, load_role, role_files

_VERSION = metadata.version("peergate")


class Counts(Struct):
    peers: int
    conversations: int
    pairing_requests: int
    queued: Annotated[int, Meta(description="Messages that no turn has taken yet")]
    running_turns: int
    waiting_turns: int
    cards: int
    unsent: int
    held: int
    dead_letters: int
    schedules: int


class Status(Struct):
    version: str
    started_at: Time
    healthy: bool
    components: Annotated[dict[str, health.Component], Meta(description="As at /health")]
    parts: Annotated[dict[str, bool], Meta(description="As at /ready")]
    channels: list[channels.Channel]
    nodes: Annotated[list[Listed], Meta(description="Of a cluster; one is answering this")]
    counts: Annotated[Counts | None, Meta(description="None if the database fails")]
    model: str
    timezone: str
    config_problem: Annotated[str, Meta(description="Why the edited file is not in force")]


class Role(Struct):
    name: str
    peers: Annotated[int, Meta(description="How many have chosen it")]
    description: str = ""
    model: str = ""
    prompt: str = ""
    tools: Annotated[list[str] | None, Meta(description="None is all that the peer has")] = None
    skills: list[str] | None = None
    mcp: list[str] | None = None
    problem: Annotated[str, Meta(description="Why its file cannot be used")] = ""


class Audited(Struct):
    id: int
    at: Time
    actor: str
    address: str
    action: Annotated[str, Meta(description="The route's operationId")]
    target: str


async def get_status(call: Live, asked: Asked) -> Status:
    """Health by component, the channels, and how much of everything there is."""
    report, counts, nodes = await health.report(call.gateway), None, []
    if report.components["database"].status == "ok":
        counts = Counts(**await call.database.read(survey.counts))
        nodes = await call.database.read(call.gateway.shop.node.listed)
    return Status(
        version=_VERSION,
        started_at=call.request.app[STARTED_AT],
        healthy=report.status == "ok",
        components=report.components,
        parts=call.gateway.parts(),
        channels=channels.describe(call),
        nodes=nodes,
        counts=counts,
        model=call.config.defaults.chat_model,
        timezone=call.config.defaults.timezone,
        config_problem=call.gateway.config_problem,
    )


async def list_roles(call: Call, asked: Paged) -> Page[Role]:
    """The operator's roles, by name. Those that peers have made are private."""
    chosen = await call.database.read(survey.peers_by_role)

    def read(folder: Path) -> Page[Role]:
        names = sorted(name for name in role_files(folder) if name > asked.after)
        return asked.page(names, lambda name: _role(folder, name, chosen.get(name, 0)), str)

    return await asyncio.to_thread(read, call.home.roles)


async def list_audit(call: Call, asked: Paged) -> Page[Audited]:
    """Every change that was made here, and every opening of private text. Newest first."""
    rows = await call.database.read(audit.page, asked.number(), asked.limit + 1)
    return asked.page(rows, lambda row: Audited(*row), lambda row: row.id)


def _role(folder: Path, name: str, peers: int) -> Role:
    try:
        role = load_role(folder, name)
    except RoleProblem as problem:
        return Role(name, peers, problem=str(problem))
    tools, skills, mcp = (
        None if names is None else sorted(names) for names in (role.tools, role.skills, role.mcp)
    )
    return Role(name, peers, role.description, role.model, role.prompt, tools, skills, mcp)
