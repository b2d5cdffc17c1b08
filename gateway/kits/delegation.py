"""Children, goals and graphs."""

import functools
from collections.abc import Mapping, Sequence

from channels.catalogue import shorten
from channels.markdown.blocks import Block
from gateway import scope
from gateway.access import Seat
from gateway.automation import goals, missions, planned_graphs, progress
from gateway.automation.crew import SPAWN, Crew, Task
from gateway.cards.view import visible
from gateway.kits.delegation_roles import create_role, find_roles, usable
from gateway.kits.kit import ChatContext, Kit, Offer, Order
from gateway.kits.web import links_given
from gateway.store import people, roles
from gateway.store.database import Tx
from runtime.roles import Role, role_files
from runtime.tools.tool import Plan, ToolError, in_thread, tool
from runtime.workspace import Workspace

_MAX_TASK = 50_000  # characters
_INSTRUCTIONS = """\
Another agent has given you a task, and only it reads your final answer. Put in that answer all \
that it needs, and say plainly what you could not do. Others may be at work in the same files."""
# What the child does is approved call by call, so starting it needs no approval.
_PLAN = Plan("talk", repeatable=True, alongside=True)


@tool("talk", repeatable=True, planner=lambda context, arguments: _PLAN)
async def spawn_agent(context: ChatContext, task: str, role: str = "") -> str:
    """Get a child agent's answer. It sees only `task` and your files. Calls in one reply run at
    once."""
    limits = context.seat.config.delegation
    if not 1 <= len(task.strip()) <= _MAX_TASK:
        raise ToolError(f"A task must have 1 to {_MAX_TASK:,} characters.")
    # A call's id alone may come again in the same turn, after a summary.
    key = f"{context.history.open[context.turn.id].number} {context.call}"
    crew = await Crew.of(context, limits.at_once)
    name = None
    if key not in crew.children:
        if role.strip() not in ("", scope.DEFAULT):
            name = await in_thread(lambda: usable(context, role.strip()))
        if crew.size >= limits.per_turn:
            raise ToolError(f"A turn can have {limits.per_turn} children. Do the rest yourself.")
    outcome = await crew.outcome(key, lambda: _task(context, task, name))
    if outcome is None:
        crew.wait()
    if outcome.failure:
        raise ToolError(
            f"The child ended without an answer ({outcome.failure}), perhaps with part of the "
            f"work done. {outcome.text}"
        )
    return outcome.text


def _task(context: ChatContext, text: str, role: str | None) -> Task:
    label, above = visible(shorten(text, 60)), context.conversation.brief
    label = f"{role}: {label}" if role else label
    return Task(
        text=text,
        label=f"{above.label} → {label}" if above and above.label else label,
        instructions=_INSTRUCTIONS,
        role=role,
        links=links_given(context, text),
    )


class Delegation(Kit):
    names = (SPAWN, find_roles.name, create_role.name)

    @property
    def orders(self) -> Mapping[str, Order]:
        return {
            "goal": functools.partial(missions.begin, "goal"),
            "graph": functools.partial(missions.begin, "graph"),
            "run_goal": goals.run,
            "run_graph": planned_graphs.run,
        }

    def offer(self, seat: Seat, role: Role | None, workspace: Workspace) -> Offer:
        limits = self.config.delegation
        if not limits.max_depth or (role and SPAWN in role.withheld):
            return Offer()
        return Offer([spawn_agent, find_roles, *[create_role] * bool(limits.max_roles)])

    def status(self, tx: Tx, seat: Seat) -> Sequence[Block]:
        return progress.open_in(tx, seat.chat.id)

    def erase(self, tx: Tx, peer_id: int) -> None:
        roles.erase(tx, peer_id)
        chosen = people.peer(tx, peer_id).role
        if chosen and chosen not in role_files(self.home.roles):  # it goes with the peer's folder
            people.set_scope(tx, peer_id, "role", None, False)
