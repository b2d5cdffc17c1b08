"""Builds the agent for a step out of the rights that hold just then."""

import asyncio
import functools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from channels.catalogue import Problem
from gateway import scope
from gateway.access import Seat
from gateway.config.model import Config
from gateway.config.workflows import WORKFLOW
from gateway.kits.history import results_of
from gateway.kits.kit import ChatContext, Work
from gateway.store.conversations import Conversation
from gateway.store.turns import Turn
from gateway.toolbox import Toolbox
from runtime.entries import Call, Entry
from runtime.history import History
from runtime.judge import is_harmless
from runtime.loop import Agent
from runtime.prompt import system_prompt
from runtime.providers.caller import Caller
from runtime.providers.models import Charge
from runtime.providers.wire import Prompt
from runtime.roles import Role
from runtime.tools.executor import Executor
from runtime.tools.results import Results
from runtime.tools.tool import MAX_OUTPUT, Tool
from runtime.workspace import Mount, Workspace

# An order's result is its errand's answer, which code may read, and a cut would spoil.
_LONGEST_ANSWER = 1_000_000  # characters


@dataclass
class Outfitter:
    """For one run of one turn, whose prompt stays as it was read until a reload."""

    toolbox: Toolbox
    turn: Turn
    history: History
    max_upload: int
    # What the step under way has run up, for its commit.
    tab: list[Charge] = field(default_factory=list)
    effects: list[tuple[str, Work | Entry]] = field(default_factory=list)
    _outfit: tuple[Role | None, Prompt, Sequence[Path]] | None = None
    _read_under: Config | None = None

    async def agent(self, seat: Seat, conversation: Conversation, spent: bool) -> Agent:
        # Its kits may have been replaced even since the seat was worked out.
        if self._outfit is None or not (
            self._read_under is seat.config is self.toolbox.shop.config
        ):
            self._read_under = seat.config
            self._outfit = await asyncio.to_thread(self._read, seat, conversation)
            self.history.unknown.update(conversation.brief.doubted if conversation.brief else ())
        role, prompt, folders = self._outfit
        shop, config, brief = self.toolbox.shop, seat.config, conversation.brief
        model = (brief and role and role.model) or scope.model_of(seat, role)
        window = (await shop.models.facts(model)).window
        room = config.conversations.compact_at
        context = ChatContext(
            workspace=self._workspace(seat, conversation, folders),
            shop=shop,
            seat=seat,
            role=role,
            conversation=conversation,
            turn=self.turn,
            history=self.history,
            flash=Caller(shop.models, seat.side_models(model), self.tab, spent),
            room=min(room, window * 3 // 4) if window else room,
            max_upload=self.max_upload,
            effects=self.effects,
        )

        async def judge(call: Call, tool: Tool) -> bool:
            # It goes by the person's words, so it can stand in neither for an owner nor an errand.
            request = self.history.request_of(self.turn.id)
            return (
                seat.approves_own_calls
                and not brief
                and await is_harmless(context.flash, request, call, tool.description)
            )

        executor = Executor(
            tools={tool.name: tool for tool in prompt.tools},
            orders=self.toolbox.orders,
            context=context,
            person=seat.person.id,
            may_change=seat.trust != "guest",
            mode=seat.approval,
            redact=config.redact,
            judge=judge,
            changing=self.toolbox.changing,
            ready=shop.node.sure,
            results=Results(results_of(shop.home, seat), config.conversations.results_mb << 20),
            most=_LONGEST_ANSWER if brief and self.turn.ordered else MAX_OUTPUT,
        )
        return Agent(
            chat=Caller(shop.models, seat.chat_models(model), self.tab, spent),
            flash=context.flash,
            prompt=prompt,
            executor=executor,
            recall=functools.partial(self.toolbox.recall, context),
            max_steps=config.defaults.max_steps,
            room=context.room,
        )

    def _read(
        self, seat: Seat, conversation: Conversation
    ) -> tuple[Role | None, Prompt, Sequence[Path]]:
        workspace = self._workspace(seat, conversation, ())
        role = self._role(seat, conversation)
        offer = self.toolbox.offer(seat, role, workspace)
        granted = seat.peer_profile.read | seat.peer_profile.write
        instructions = conversation.brief.instructions if conversation.brief else ""
        abilities = "\n\n".join(filter(None, [offer.prompt, instructions]))
        system = system_prompt(workspace, role, seat.chat.is_group, granted, abilities)
        return role, Prompt(seat.config.redact(system), tuple(offer.tools)), offer.folders

    def _role(self, seat: Seat, conversation: Conversation) -> Role | None:
        """An errand's is narrowed by its brief, and by the role of everyone above it."""
        shop, brief = self.toolbox.shop, conversation.brief
        role = scope.role_of(shop, seat, conversation.role)
        if brief is None:
            return role
        listed = None if brief.tools is None else frozenset(brief.tools)
        named = listed and listed - shop.tool_names
        limits = Role(
            "",
            "",
            "",
            listed,
            named and named - seat.config.mcp.keys(),
            named,
            frozenset(brief.withheld),
        )
        role = role.within(limits) if role else limits
        for above in filter(None, (scope.role_of(shop, seat, name) for name in brief.roles)):
            role = role.within(above)
        # A role that a child was given chooses its model. One that it inherited does as it did.
        given = conversation.role not in brief.roles
        model = brief.model if seat.config.knows(brief.model) else ""
        return replace(role, model=model or (given and role.model) or scope.model_of(seat, role))

    def _workspace(
        self, seat: Seat, conversation: Conversation, readable: Sequence[Path]
    ) -> Workspace:
        name, profile = conversation.workspace, seat.profile
        if name is not None and name not in seat.workspaces:
            raise Problem("scope.lost_workspace", name=name)
        writable = profile.files == "write" and seat.trust != "guest"
        mounts = dict.fromkeys([*readable, *profile.read], False) | dict.fromkeys(
            profile.write, writable
        )
        return Workspace(
            private=self.toolbox.shop.home.peer(seat.peer.id) / "workspace",
            shared=None if name is None else seat.workspaces[name].path,
            owner=seat.trust == "owner",
            writable=writable,
            mounts=tuple(Mount(*mount) for mount in sorted(mounts.items())),
            private_limit=seat.config.sandbox.workspace_mb << 20,
            shared_limit=seat.config.sandbox.shared_workspace_mb << 20,
            instructs=seat.chat.channel != WORKFLOW,  # or one payload could instruct later runs
        )
