"""`[delegation]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section


class DelegationSettings(Section):
    max_depth: Annotated[int, Field(ge=0, le=5)] = 2  # 0 takes `spawn_agent` away
    at_once: Annotated[int, Field(ge=1, le=8)] = 4  # children of one turn or one graph
    per_turn: Annotated[int, Field(ge=1)] = 12  # children that one turn may spawn
    max_roles: Annotated[int, Field(ge=0, le=90)] = 30  # a peer's own
    max_plans: Annotated[int, Field(ge=1)] = 3  # a peer's unfinished goals and graphs
    plan_steps: Annotated[int, Field(ge=1, le=50)] = 12  # in a graph, or in one round of a goal
    goal_rounds: Annotated[int, Field(ge=1, le=50)] = 4
