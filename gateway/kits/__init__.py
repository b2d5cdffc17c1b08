"""Each kit gives the agent one ability: its tools, its part of the prompt and its commands."""
