"""Serves the files of a browser's page, which hold no data."""

import asyncio
import functools
import hashlib
from pathlib import Path

from aiohttp import web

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


@functools.cache
def _files(folder: Path) -> dict[str, tuple[bytes, str]]:
    """Each with its tag. Read whole, so that no request's path ever reaches the disk."""
    found = {path: path.read_bytes() for path in folder.rglob("*") if path.suffix in _TYPES}
    return {
        str(path.relative_to(folder)): (body, hashlib.sha256(body).hexdigest()[:16])
        for path, body in found.items()
    }


def cookie_name(request: web.Request, stem: str) -> str:
    """Browsers share a host's cookies between its ports, and so between gateways.

    The port is the one that the browser sees: behind tunnels, two gateways can listen on the same.
    """
    port = request.host.rpartition(":")[2]
    return f"{stem}_{port}" if port.isascii() and port.isdigit() else stem


async def serve(request: web.Request, folder: Path, name: str) -> web.Response:
    if not (file := (await asyncio.to_thread(_files, folder)).get(name)):
        raise web.HTTPNotFound
    if request.method not in ("GET", "HEAD"):
        raise web.HTTPMethodNotAllowed(request.method, ["GET", "HEAD"])
    body, tag = file
    headers = _HEADERS | {"ETag": f'"{tag}"'}
    if any(each.value == tag for each in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)
    kind = _TYPES[Path(name).suffix]
    return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)
