"""Serves the page's own files, which hold no data."""

import asyncio
import functools
import hashlib
from pathlib import Path

from aiohttp import web

_TYPES = {".css": "text/css", ".html": "text/html", ".js": "text/javascript"}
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
def _files() -> dict[str, bytes]:
    """Read whole, so that no request's path ever reaches the disk."""
    folder = Path(__file__).with_name("static")
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix in _TYPES}


async def serve(request: web.Request, path: str) -> web.Response:
    name = path or "index.html"
    if (body := (await asyncio.to_thread(_files)).get(name)) is None:
        raise web.HTTPNotFound
    if request.method not in ("GET", "HEAD"):
        raise web.HTTPMethodNotAllowed(request.method, ["GET", "HEAD"])
    tag = hashlib.sha256(body).hexdigest()[:16]
    headers = _HEADERS | {"ETag": f'"{tag}"'}
    if any(each.value == tag for each in request.if_none_match or ()):
        return web.Response(status=304, headers=headers)
    kind = _TYPES[Path(name).suffix]
    return web.Response(body=body, content_type=kind, charset="utf-8", headers=headers)
