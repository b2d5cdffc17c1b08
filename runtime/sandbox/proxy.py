"""The HTTP proxy that is a program's only way out. It has no port that others could reach."""

import contextlib
import errno
import socket
import threading
from urllib.parse import urlsplit

from runtime.web.guard import Guard

_CONNECTIONS = 128
_MAX_HEAD = 1 << 16
_SECONDS = 30


class _Refusal(Exception):
    """A status line."""


class Proxy:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._room = threading.Semaphore(_CONNECTIONS)

    def connection(self) -> socket.socket:
        """Real TCP, since clients set TCP's options on it."""
        with socket.create_server(("127.0.0.1", 0)) as server:
            theirs = socket.create_connection(server.getsockname(), _SECONDS)
            ours, address = server.accept()
        if address != theirs.getsockname() or not self._room.acquire(blocking=False):
            ours.close()
            theirs.close()
            raise OSError(errno.ECONNREFUSED, "Connection refused")
        threading.Thread(target=self._serve, args=[ours], daemon=True).start()
        return theirs

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError):
            try:
                server = self._open(client)
            except _Refusal as refusal:
                head = f"HTTP/1.1 {refusal}\r\nContent-Length: {len(str(refusal)) + 1}"
                client.sendall(f"{head}\r\nConnection: close\r\n\r\n{refusal}\n".encode())
            else:
                with server:
                    up = threading.Thread(target=_pump, args=[client, server], daemon=True)
                    up.start()
                    _pump(server, client)
                    up.join()
            finally:
                self._room.release()

    def _open(self, client: socket.socket) -> socket.socket:
        """Whatever follows the first request goes to the same address, unread."""
        data = b""
        while b"\r\n\r\n" not in data and len(data) < _MAX_HEAD and (more := client.recv(8192)):
            data += more
        try:
            head, rest = data.split(b"\r\n\r\n", 1)
            first, *headers = head.decode("latin-1").split("\r\n")
            method, target, version = first.split(" ")
            url = urlsplit(f"http://{target}" if method == "CONNECT" else target)
            if url.scheme != "http" or not url.hostname:
                raise ValueError(target)
            server = self._dial(url.hostname, url.port or 80)
        except ValueError:
            raise _Refusal("400 This is an HTTP proxy") from None
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        else:
            path = (url.path or "/") + (f"?{url.query}" if url.query else "")
            kept = [h for h in headers if not h.lower().startswith(("proxy-", "connection:"))]
            lines = [f"{method} {path} {version}", *kept, "Connection: close", "", ""]
            rest = "\r\n".join(lines).encode("latin-1") + rest
        server.sendall(rest)
        return server

    def _dial(self, host: str, port: int) -> socket.socket:
        try:
            found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError:
            raise _Refusal("502 That host name is not known") from None
        addresses = [str(address[0]) for *_, address in found]
        if not (addresses := [a for a in addresses if self._guard.permits(host, a, port)]):
            raise _Refusal("403 The sandbox reaches public addresses only")
        for address in addresses:
            with contextlib.suppress(OSError):
                server = socket.create_connection((address, port), _SECONDS)
                server.settimeout(None)
                return server
        raise _Refusal("502 That host does not answer")


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
