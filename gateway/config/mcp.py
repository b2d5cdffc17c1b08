"""The `[mcp]` table."""

from channels.settings import Section


class McpServer(Section):
    def secrets(self) -> list[str]:
        return []
