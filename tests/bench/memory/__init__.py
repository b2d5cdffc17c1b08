"""Recall and speed of memory search. See docs/memory.md."""
