"""Marks for tests that use the stand-ins."""

import pytest

both_wires = pytest.mark.parametrize("wire", ["openai", "anthropic"])
