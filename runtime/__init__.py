"""The agent. Nothing here knows of chat platforms or SQL."""
