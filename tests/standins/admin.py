"""Calls a running gateway's admin API, with the token that its home has."""

from typing import Any, NamedTuple

import aiohttp

from gateway.admin import local
from gateway.home import Home


class Answer(NamedTuple):
    status: int
    body: Any
    headers: Any


class Admin:
    """Paths are under /admin. `get`, `post` and `delete` insist on success; `send` does not."""

    def __init__(self, gateway):
        self.origin = f"http://{gateway.listen}"
        self.token = local.make_token(Home(gateway.home))
        self.headers = {"Authorization": f"Bearer {self.token}"}

    async def send(self, method, path, headers=None, **options):
        headers = self.headers if headers is None else headers
        url = f"{self.origin}/admin{path}"
        async with aiohttp.request(method, url, headers=headers, **options) as response:
            return Answer(response.status, await response.json(), response.headers)

    async def get(self, path, /, **query):
        return _body(await self.send("GET", path, params=query))

    async def post(self, path, /, **body):
        return _body(await self.send("POST", path, json=body))

    async def delete(self, path):
        return _body(await self.send("DELETE", path))

    async def items(self, path, /, **query):
        """Of all pages."""
        found = (page := await self.get(path, **query))["items"]
        while page["next"]:
            found += (page := await self.get(path, **query, after=page["next"]))["items"]
        return found

    async def link(self):
        """What `peergate console` prints."""
        return (await self.post("/links"))["url"]


def _body(answer):
    assert answer.status == 200, answer[:2]
    return answer.body
