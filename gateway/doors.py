"""A listener's address, which can change while the requests that came through it go on."""

from urllib.parse import urlsplit

from aiohttp import web

from gateway.home import Fatal


class Door:
    def __init__(self, runner: web.AppRunner, remedy: str) -> None:
        self._runner, self._remedy = runner, remedy
        self._address = ""
        self._site: web.TCPSite | None = None

    async def move(self, address: str) -> bool:
        """To nowhere, if it is empty. False if it is there already. It stays put on a failure."""
        if address == (before := self._address):
            return False
        if urlsplit(f"//{address}").port == urlsplit(f"//{before}").port:
            await self._replace("")  # or it would be in its own way
        try:
            await self._replace(address)
        except Fatal:
            await self.move(before)
            raise
        return True

    async def _replace(self, address: str) -> None:
        parts, site = urlsplit(f"//{address}"), None
        if address:
            site = web.TCPSite(self._runner, parts.hostname, parts.port, backlog=1024)
            try:
                await site.start()
            except OSError as error:
                await site.stop()
                raise Fatal(
                    f"Cannot listen on {address}: {error.strerror}. {self._remedy}"
                ) from None
        former, self._site, self._address = self._site, site, address
        if former:
            await former.stop()
