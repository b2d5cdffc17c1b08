"""Starlark scripts, each run in a process of its own."""
