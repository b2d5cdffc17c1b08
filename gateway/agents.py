"""Builds the agent for a step out of the rights that hold just then."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

from channels.catalogue import Problem
from channels.protocol import Capabilities
from gateway import scope
from gateway.access import Seat
from gateway.chat_tools import TOOLS, ChatContext
from gateway.home import Home
from gateway.store.conversations import Conversation
from runtime.loop import Agent
from runtime.prompt import system_prompt
from runtime.providers.wire import Prompt
from runtime.roles import Role
from runtime.tools.executor import Executor
from runtime.workspace import Workspace


@dataclass
class Outfitter:
    """For one run of one turn, during which the prompt stays as it was read."""

    home: Home
    conversation: Conversation
    capabilities: Capabilities
    _brief: tuple[Role | None, Prompt] | None = None

    async def agent(self, seat: Seat) -> Agent:
        workspace = workspace_of(self.home, seat, self.conversation.workspace)
        if self._brief is None:
            self._brief = await asyncio.to_thread(self._read, seat, workspace)
        role, prompt = self._brief
        config = seat.config
        context = ChatContext(
            workspace=workspace,
            home=self.home,
            peer_id=seat.peer.id,
            today=datetime.now(config.defaults.zone).date(),
            max_upload=self.capabilities.max_upload,
        )
        executor = Executor(
            tools={tool.name: tool for tool in prompt.tools},
            context=context,
            person=seat.person.id,
            may_change=seat.trust != "guest",
            mode=seat.approval,
            redact=config.redact,
        )
        models = dict.fromkeys([scope.model_of(seat, role), *config.defaults.fallback_models])
        return Agent(list(models), prompt, executor, config.defaults.max_steps)

    def _read(self, seat: Seat, workspace: Workspace) -> tuple[Role | None, Prompt]:
        role = scope.role_of(self.home, seat, self.conversation.role)
        tools = tuple(t for t in TOOLS if not role or role.tools is None or t.name in role.tools)
        system = seat.config.redact(system_prompt(workspace, role, seat.chat.is_group))
        return role, Prompt(system, tools)


def workspace_of(home: Home, seat: Seat, shared: str | None) -> Workspace:
    private = home.peer(seat.peer.id) / "workspace"
    if shared is None:
        return Workspace(private)
    if shared not in seat.workspaces:
        raise Problem("scope.lost_workspace", name=shared)
    return Workspace(private, seat.workspaces[shared].path, owner=seat.trust == "owner")
