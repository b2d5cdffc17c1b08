"""Connections to the web: each address is put to the guard, and every answer is bounded."""

import asyncio
import contextlib
import functools
import os
import socket
import urllib.request
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from runtime.tools.tool import ToolError
from runtime.web.guard import Guard

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Peergate)", "Accept-Encoding": "gzip, deflate"}
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=10)  # callers set the whole deadline
_MAX_HEADER = 32 << 10  # some sites' security policies pass the usual 8 KB
_LOOKUPS = ThreadPoolExecutor(32, "dns")


class Unreached(ToolError):
    """No connection was made, so nothing was sent."""


@dataclass(frozen=True)
class Route:
    proxy: str | None = None
    direct: frozenset[str] = frozenset()  # hosts and domains that the proxy is not for

    def proxy_for(self, url: URL) -> str | None:
        exempt = {"no": ",".join(self.direct)}
        bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
        return None if bypass(f"{url.raw_host}:{url.port}", exempt) else self.proxy


class _Resolver(AbstractResolver):
    """The loop's own looks up very few names at once, and the models and platforms need it."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        look_up = functools.partial(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
        found = await asyncio.get_running_loop().run_in_executor(_LOOKUPS, look_up)
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(
                hostname=host, host=str(address[0]), port=port, family=kind, proto=0, flags=flags
            )
            for kind, _, _, _, address in found
        ]

    async def close(self) -> None:
        pass


class _Tunnel(aiohttp.TCPConnector):
    """Asks a proxy for the address that was checked. Given the name, it might find another."""

    def __init__(self, proxy: str, permits: Callable[[Any], bool], **options: Any) -> None:
        super().__init__(**options)
        self._through, self._permits = proxy, permits

    async def _wrap_create_connection(self, *args: Any, addr_infos: Any, **options: Any) -> Any:
        from python_socks import ProxyError
        from python_socks.async_.asyncio import Proxy

        addresses = [info[4] for info in addr_infos if self._permits(info[4])]
        if not addresses:
            raise PermissionError
        host, port = min(addresses, key=lambda address: ":" in address[0])[:2]  # IPv4 if it can
        try:
            tunnel = await Proxy.from_url(self._through).connect(host, port, _TIMEOUT.sock_connect)
        except (ProxyError, OSError) as error:
            raise Unreached(f"The proxy failed: {error}") from None
        return await self._wrap_existing_connection(*args, sock=tunnel, **options)


@contextlib.asynccontextmanager
async def session_for(
    url: URL, route: Route, guard: Guard | None
) -> AsyncIterator[aiohttp.ClientSession]:
    """For one request, with no redirects. Only an address that the operator gave has no guard."""
    host, proxy = url.raw_host or "", route.proxy_for(url)
    verdicts: list[bool] = []

    def permits(address: Any) -> bool:
        try:
            verdicts.append(guard is None or guard.permits(host, *address[:2]))
        except ValueError:  # a spelling such as 0177.1, which the system might take for an address
            verdicts.append(False)
        return verdicts[-1]

    def checked_socket(info: aiohttp.AddrInfoType) -> socket.socket:
        if not permits(info[4]):
            raise PermissionError
        return socket.socket(*info[:3])

    connector: aiohttp.TCPConnector
    if not proxy:
        connector = aiohttp.TCPConnector(socket_factory=checked_socket, resolver=_Resolver())
    elif guard:
        connector = _Tunnel(proxy, permits, socket_factory=checked_socket, resolver=_Resolver())
    else:
        from aiohttp_socks import ProxyConnector

        connector = ProxyConnector.from_url(proxy, rdns=True)
    try:
        async with aiohttp.ClientSession(
            connector=connector, headers=_HEADERS, timeout=_TIMEOUT, max_field_size=_MAX_HEADER
        ) as session:
            yield session
    except (aiohttp.ClientError, OSError, EOFError, UnicodeError) as error:
        if verdicts and not any(verdicts):
            raise Unreached(
                f"Refused: {host} is not at a public address. "
                "Only the operator can allow it, with `allow` under [web]."
            ) from None
        way = " through the proxy" if proxy else ""
        early = aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError | aiohttp.InvalidURL
        kind = Unreached if isinstance(error, early) else ToolError
        raise kind(f"Could not read from {host}{way}: {_cause(error)}.") from None
    except Exception as error:
        if not type(error).__module__.startswith(("aiohttp_socks", "python_socks")):
            raise
        raise Unreached(f"The proxy failed: {error}") from None


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """`limit` counts bytes after decompression, which aiohttp does a piece at a time."""
    data = bytearray()
    while max(len(data), response.content_length or 0) <= limit:
        if not (piece := await response.content.read(1 << 16)):
            return bytes(data)
        data += piece
        await asyncio.sleep(0)  # a compressed body can go on without ever waiting for the network
    raise ToolError(f"It is larger than the limit of {limit >> 20} MB.")


def _cause(error: Exception) -> str:
    match error:
        case aiohttp.ClientConnectorDNSError():
            return "its name was not found"
        case aiohttp.ClientConnectorCertificateError():
            return "its certificate is not valid"
        case aiohttp.ClientSSLError():
            return "no secure connection could be made"
        case aiohttp.InvalidURL() | UnicodeError():
            return "that is not a valid host"
        case TimeoutError():
            return "it does not answer"
        case OSError(errno=int(number)) if number > 0:
            return os.strerror(number).lower()
        case OSError():
            return "the connection failed"
    return "its answer was cut off or garbled"
