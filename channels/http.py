"""HTTP for adapters: one way to honour a proxy, and downloads of bounded size."""

import contextlib
from collections.abc import Iterator, Mapping

import aiohttp

from channels.errors import Rejected, TooLarge, Unavailable

MAX_DOWNLOAD = 50 << 20
_DEADLINE = aiohttp.ClientTimeout(total=30, connect=10)
TRANSFER = aiohttp.ClientTimeout(total=300, connect=10, sock_read=60)  # for files


def connector(proxy: str | None) -> aiohttp.TCPConnector:
    """Needs a running event loop."""
    if not proxy:
        return aiohttp.TCPConnector()
    from aiohttp_socks import ProxyConnector

    return ProxyConnector.from_url(proxy, rdns=True)


class Http:
    """A channel's one session, for its API, socket and downloads. It opens on first use."""

    def __init__(self, proxy: str | None) -> None:
        self._proxy = proxy
        self._session: aiohttp.ClientSession | None = None

    @property
    def session(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=connector(self._proxy),
                timeout=_DEADLINE,
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._session

    async def download(self, url: str, headers: Mapping[str, str] | None = None) -> bytes:
        with reaching():
            async with self.session.get(url, headers=headers, timeout=TRANSFER) as response:
                if not response.ok:
                    passing = response.status == 429 or response.status >= 500
                    raise (Unavailable if passing else Rejected)(f"HTTP {response.status}")
                return await read_bounded(response)

    async def close(self) -> None:
        if self._session:
            await self._session.close()


async def read_bounded(response: aiohttp.ClientResponse) -> bytes:
    data = bytearray()
    async for chunk in response.content.iter_any():
        data += chunk
        if max(len(data), response.content_length or 0) > MAX_DOWNLOAD:
            raise TooLarge(MAX_DOWNLOAD)
    return bytes(data)


@contextlib.contextmanager
def reaching() -> Iterator[None]:
    """Turns network trouble into `Unavailable`, without the URL, which may hold a secret."""
    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise Unavailable(str(error)) from None
    except (aiohttp.ClientError, OSError, EOFError) as error:
        raise Unavailable(type(error).__name__) from None
    except Exception as error:
        if not type(error).__module__.startswith(("aiohttp_socks", "python_socks")):
            raise
        raise Unavailable(f"the proxy failed: {error}") from None
