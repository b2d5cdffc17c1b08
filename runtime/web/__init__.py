"""The web, as far as the agent may reach it."""
