"""`[delegation]`."""

from typing import Annotated

from pydantic import Field

from channels.settings import Section


class DelegationSettings(Section):
    max_depth: Annotated[int, Field(ge=0, le=5)] = 2
    """Levels of children. 0 takes `spawn_agent` away."""
    at_once: Annotated[int, Field(ge=1, le=8)] = 4
    """Children of one turn or graph that run at once."""
    per_turn: Annotated[int, Field(ge=1)] = 12
    """Children that one turn can spawn."""
    max_roles: Annotated[int, Field(ge=0, le=90)] = 30
    """A peer's own roles."""
    max_plans: Annotated[int, Field(ge=1)] = 3
    """A peer's unfinished goals and graphs."""
    plan_steps: Annotated[int, Field(ge=1, le=50)] = 12
    """Steps in a graph, or in one round of a goal."""
    goal_rounds: Annotated[int, Field(ge=1, le=50)] = 4
    """Rounds of work and check."""
