"""The `[sandbox]` table."""

from typing import Annotated, Literal

from pydantic import Field

from channels.settings import AnyCase, Section

Count = Annotated[int, Field(ge=1, le=1 << 30)]


class SandboxSettings(Section):
    kind: Annotated[Literal["auto", "bubblewrap", "landlock", "off"], AnyCase] = "auto"
    timeout: Count = 120  # seconds
    session_timeout: Count = 3600
    sessions: Count = 4  # that one person may have running
    output_mb: Count = 16
    memory_mb: Annotated[Count, Field(ge=32)] = 1024
    processes: Annotated[Count, Field(ge=8)] = 256
    workspace_mb: Count = 1024
    shared_workspace_mb: Count = 10240
