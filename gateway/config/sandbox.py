"""The `[sandbox]` table."""

from typing import Annotated, Literal

from pydantic import Field

from channels.settings import AnyCase, Section

Count = Annotated[int, Field(ge=1, le=1 << 30)]


class SandboxSettings(Section):
    kind: Annotated[Literal["auto", "bubblewrap", "landlock", "off"], AnyCase] = "auto"
    """`auto` takes the first that works. With none, there is no terminal."""
    timeout: Count = 120
    """Seconds for a command."""
    session_timeout: Count = 3600
    """Seconds for a background session."""
    sessions: Count = 4
    """Sessions that one person may have running with one peer."""
    output_mb: Count = 16
    """What a command may print."""
    memory_mb: Annotated[Count, Field(ge=32)] = 1024
    """A command's memory."""
    processes: Annotated[Count, Field(ge=8)] = 256
    """A command's processes and threads."""
    workspace_mb: Count = 1024
    """The size of a private workspace, and of any one file."""
    shared_workspace_mb: Count = 10240
    """The size of a shared workspace."""
