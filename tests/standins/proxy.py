"""Proxies that lead to loopback only: SOCKS5, and a plain relay."""

import asyncio
import contextlib
import socket


class Proxy:
    def __init__(self):
        self.ports = set()  # the local ports of the connections that it made
        self.down = False

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"socks://127.0.0.1:{self.port}"
        self._clients = set()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.cut()

    def cut(self):
        for client in self._clients:
            client.transport.abort()

    async def _serve(self, reader, writer):
        self._clients.add(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            if not self.down:
                await self._relay(reader, writer)

    async def _relay(self, reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        if (await reader.readexactly(4))[3] == 1:
            host = socket.inet_ntoa(await reader.readexactly(4))
        else:
            host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
        port = int.from_bytes(await reader.readexactly(2))
        if host != "127.0.0.1":
            return
        far_reader, far_writer = await asyncio.open_connection(host, port)
        self.ports.add(far_writer.get_extra_info("sockname")[1])
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        await asyncio.gather(_pump(reader, far_writer), _pump(far_reader, writer))


class Relay(Proxy):
    """To one port."""

    def __init__(self, target):
        super().__init__()
        self._target, self._frozen = target, set()

    def freeze(self):
        """The connections that are open stay so, and never carry anything again."""
        self._frozen |= self._clients

    async def _relay(self, reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)

        def flows():
            return writer not in self._frozen

        await asyncio.gather(_pump(reader, far_writer, flows), _pump(far_reader, writer, flows))


async def _pump(reader, writer, flows=lambda: True):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            if flows():
                writer.write(data)
