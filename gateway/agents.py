"""Builds the agent for a step out of the rights that hold just then."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from channels.catalogue import Problem
from channels.protocol import Capabilities
from gateway import scope
from gateway.access import Seat
from gateway.home import Home
from gateway.kits.kit import ChatContext
from gateway.store.conversations import Conversation
from gateway.store.turns import Turn
from gateway.toolbox import Toolbox
from runtime.entries import Call
from runtime.history import History
from runtime.judge import is_harmless
from runtime.loop import Agent
from runtime.prompt import system_prompt
from runtime.providers.models import Models
from runtime.providers.wire import Prompt
from runtime.roles import Role
from runtime.tools.executor import Executor
from runtime.tools.tool import Tool
from runtime.workspace import Mount, Workspace


@dataclass
class Outfitter:
    """For one run of one turn, during which the prompt stays as it was read."""

    home: Home
    toolbox: Toolbox
    models: Models
    conversation: Conversation
    turn: Turn
    history: History
    capabilities: Capabilities
    _brief: tuple[Role | None, Prompt, Sequence[Path]] | None = None

    async def agent(self, seat: Seat) -> Agent:
        if self._brief is None:
            self._brief = await asyncio.to_thread(self._read, seat)
        role, prompt, folders = self._brief
        defaults, model = seat.config.defaults, scope.model_of(seat, role)
        context = ChatContext(
            workspace=self._workspace(seat, folders),
            home=self.home,
            seat=seat,
            role=role,
            conversation=self.conversation,
            turn=self.turn.id,
            history=self.history,
            max_upload=self.capabilities.max_upload,
        )

        async def judge(call: Call, tool: Tool) -> bool:
            request = self.history.said.get(self.turn.id, "")
            # The judge goes by the person's words, so it cannot stand in for an owner.
            return seat.approves_own_calls and await is_harmless(
                self.models, defaults.flash_model or model, request, call, tool.description
            )

        executor = Executor(
            tools={tool.name: tool for tool in prompt.tools},
            orders=self.toolbox.orders,
            context=context,
            person=seat.person.id,
            may_change=seat.trust != "guest",
            mode=seat.approval,
            redact=seat.config.redact,
            judge=judge,
            changing=self.toolbox.changing,
        )
        return Agent(
            list(dict.fromkeys([model, *defaults.fallback_models])),
            prompt,
            executor,
            defaults.max_steps,
        )

    def _read(self, seat: Seat) -> tuple[Role | None, Prompt, Sequence[Path]]:
        workspace = self._workspace(seat, ())
        role = scope.role_of(self.home, seat, self.conversation.role)
        offer = self.toolbox.offer(seat, role, workspace)
        granted = seat.peer_profile.read | seat.peer_profile.write
        system = system_prompt(workspace, role, seat.chat.is_group, granted, offer.prompt)
        return role, Prompt(seat.config.redact(system), tuple(offer.tools)), offer.folders

    def _workspace(self, seat: Seat, readable: Sequence[Path]) -> Workspace:
        name, profile = self.conversation.workspace, seat.profile
        if name is not None and name not in seat.workspaces:
            raise Problem("scope.lost_workspace", name=name)
        writable = profile.files == "write" and seat.trust != "guest"
        mounts = dict.fromkeys([*readable, *profile.read], False) | dict.fromkeys(
            profile.write, writable
        )
        return Workspace(
            private=self.home.peer(seat.peer.id) / "workspace",
            shared=None if name is None else seat.workspaces[name].path,
            owner=seat.trust == "owner",
            writable=writable,
            mounts=tuple(Mount(*mount) for mount in sorted(mounts.items())),
            private_limit=seat.config.sandbox.workspace_mb << 20,
            shared_limit=seat.config.sandbox.shared_workspace_mb << 20,
        )
