"""The `[web]` table."""

import functools
from typing import Annotated

from pydantic import AfterValidator

from channels.settings import Ids, Section
from runtime.web.guard import Guard


def _destinations(names: frozenset[str]) -> frozenset[str]:
    Guard(names)
    return names


class WebSettings(Section):
    allow: Annotated[Ids, AfterValidator(_destinations)] = frozenset()  # besides public addresses

    @functools.cached_property
    def guard(self) -> Guard:
        return Guard(self.allow)

    def secrets(self) -> list[str]:
        return []
