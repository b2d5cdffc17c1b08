"""A client for MCP servers. Only `session` and `transports` import the SDK, which is slow."""
