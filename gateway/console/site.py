"""Serves the console's files. They hold no data: the pages ask the admin API for that."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from gateway.app import Gateway
from gateway.server import Handler

_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old modules with new
}


@dataclass(frozen=True)
class _File:
    body: bytes
    type: str
    tag: str


def _read() -> dict[str, _File]:
    folder, files = Path(__file__).with_name("static"), {}
    for path in folder.rglob("*"):
        if path.suffix in _TYPES:
            body = path.read_bytes()
            file = _File(body, _TYPES[path.suffix], hashlib.sha256(body).hexdigest()[:16])
            files["/" if path.name == "index.html" else f"/static/{path.relative_to(folder)}"] = (
                file
            )
    return files


# Read on import, which the listener does in a thread. No request's path ever reaches the disk.
_FILES = _read()


def handler(gateway: Gateway) -> Handler:
    async def serve(request: web.Request) -> web.Response:
        if not (file := _FILES.get(request.path)):
            raise web.HTTPNotFound
        if request.method not in ("GET", "HEAD"):
            raise web.HTTPMethodNotAllowed(request.method, ["GET", "HEAD"])
        headers = _HEADERS | {"ETag": f'"{file.tag}"'}
        if any(tag.value == file.tag for tag in request.if_none_match or ()):
            return web.Response(status=304, headers=headers)
        return web.Response(
            body=file.body, content_type=file.type, charset="utf-8", headers=headers
        )

    return serve
