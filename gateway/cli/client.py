"""Calls the admin API. It imports nothing heavy, so that a command is quick."""

import argparse
import contextlib
import http.client
import json
import os
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import SplitResult, quote, urlencode, urlsplit

from gateway.admin import local
from gateway.config.variables import Variables
from gateway.home import Fatal, Home

TOKEN = "PEERGATE_ADMIN_TOKEN"

_PAGE = 200
_PATIENCE = 30  # seconds
_LOOPBACK = re.compile(r"localhost|::1|127(\.[0-9]+){3}")


class Client:
    """Of the gateway at `--url`, or else this home's. If that is stopped, of its database."""

    def __init__(self, home: Home, options: argparse.Namespace) -> None:
        self._home, self._options = home, options
        self._url: SplitResult | None = None
        if given := getattr(options, "url", os.environ.get("PEERGATE_URL")):
            self._url = _checked(given, "allow_http" in options)
            self._token = Variables(home).get(TOKEN, "").strip()
            if not re.fullmatch(r"[!-~]+", self._token):
                raise Fatal(f"Set {TOKEN} to that gateway's token.")
        elif running := local.running_at(home):
            self._url, self._token = urlsplit(running), local.make_token(home)

    def call(self, method: str, *steps: object, **given: object) -> Any:
        given = {name: value for name, value in given.items() if value is not None}
        try:
            path = "".join(f"/{quote(str(step), safe='')}" for step in steps)
            json.dumps(given, ensure_ascii=False).encode()
        except UnicodeError:
            raise Fatal("An argument is not valid UTF-8.") from None
        except RecursionError:
            raise Fatal("An argument is nested too deep.") from None
        if self._url is None:
            from gateway.cli import offline

            return json.loads(offline.answer(self._home, method, path, given))
        with self._request(method, path, given) as response:
            return self._decoded(response)

    def listed(self, *steps: object, most: int = 50, method: str = "GET", **given: object) -> Any:
        """As many items as the options ask for, as one page."""
        options = self._options
        most = 2**62 if "all" in options else getattr(options, "limit", most)
        after, items = getattr(options, "after", ""), list[Any]()
        while True:
            limit = min(most - len(items), _PAGE)
            page = self.call(method, *steps, **given, after=after, limit=limit)
            items += page["items"]
            if not (after := page["next"]) or len(items) >= most:
                return page | {"items": items}

    def events(self) -> Iterator[Any]:
        if self._url is None:
            raise not_running(self._home)
        with self._request("GET", "/events", {}) as response:
            if response.status != 200:
                self._decoded(response)
            with contextlib.suppress(http.client.IncompleteRead):  # the gateway has stopped
                yield from (json.loads(line[5:]) for line in response if line.startswith(b"data:"))

    @contextlib.contextmanager
    def _request(
        self, method: str, path: str, given: dict[str, object]
    ) -> Iterator[http.client.HTTPResponse]:
        """Through no proxy and after no redirect, so the token goes nowhere else."""
        url = self._url
        assert url
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        body = json.dumps(given) if method == "POST" else None
        query = f"?{urlencode(given)}" if given and not body else ""
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json"}
        try:
            with contextlib.closing(kind(url.netloc, timeout=_PATIENCE)) as connection:
                connection.request(method, f"/admin{path}{query}", body, headers)
                yield connection.getresponse()
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise Fatal(f"Cannot reach the gateway at {url.netloc}: {error!r}") from None

    def _decoded(self, response: http.client.HTTPResponse) -> Any:
        try:
            answer = json.loads(response.read())
            if response.status == 200:
                return answer
            raise Fatal(answer["error"])
        except (ValueError, LookupError, TypeError):
            raise Fatal(f"The answer (HTTP {response.status}) is not the admin API's.") from None


def not_running(home: Home) -> Fatal:
    if home.token and local.is_running(home):
        return Fatal("No node is running on this machine. Run this where one is, or give --url.")
    return Fatal(f"No gateway is running on {home.path}. Start `peergate run`, or give --url.")


def _checked(given: str, allow_http: bool) -> SplitResult:
    origin = re.fullmatch(r"(https?://([\w.-]+|\[[0-9a-f:]+\])(:\d{1,5})?)(/admin)?/?", given, re.I)
    try:
        url = urlsplit(origin[1] if origin else "")
        host, _ = url.hostname, url.port
    except ValueError:
        host = None
    if not host:
        raise Fatal("Write the gateway's address like https://bot.example.com, with no path.")
    if url.scheme == "http" and not (allow_http or _LOOPBACK.fullmatch(host)):
        raise Fatal(
            f"The token would travel to {host} unencrypted. Use https or an SSH tunnel, or add "
            "--allow-http on a network that you trust."
        )
    return url
