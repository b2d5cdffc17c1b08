"""Marks for tests that use the stand-ins."""

import pytest

both_wires = pytest.mark.parametrize("wire", ["openai", "anthropic"])
# About SQLite's file itself, so it is deselected on PostgreSQL.
sqlite_only = pytest.mark.sqlite_only
