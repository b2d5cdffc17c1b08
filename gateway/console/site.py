"""Serves the console's files. They hold no data: the pages ask the admin API for that."""

from pathlib import Path

from aiohttp import web

from channels import pages
from gateway.app import Gateway
from gateway.server import Handler

_FOLDER = Path(__file__).with_name("static")


def handler(gateway: Gateway) -> Handler:
    async def serve(request: web.Request) -> web.Response:
        name = "index.html" if request.path == "/" else request.path.removeprefix("/static/")
        return await pages.serve(request, _FOLDER, name)

    return serve
