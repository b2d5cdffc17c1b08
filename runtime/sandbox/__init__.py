"""Runs programs where they reach a workspace and nothing else. Start at `launch`."""
