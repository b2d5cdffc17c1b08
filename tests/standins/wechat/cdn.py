"""The CDN, which holds each file encrypted under its own key."""

import base64
import hashlib
import os
from urllib.parse import urlencode

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from ..chats import File
from .rules import require

# By the type of an item: its field, the type of its upload, and how the app shows it.
_ITEMS = {2: ("image_item", 1, "image"), 4: ("file_item", 3, "document")}
_ITEMS[5] = ("video_item", 2, "video")


def _handle():
    return f"+/{os.urandom(9).hex()}="  # as base64 has them, these must survive a query string


def _cipher(key):
    return Cipher(algorithms.AES(key), modes.ECB())


class Cdn:
    def __init__(self, platform):
        self.platform = platform
        self.full_urls = True  # older servers leave the client to build addresses
        self.downloads = 0
        self._held, self._announced, self._uploaded = {}, {}, {}
        platform.app.router.add_get("/c2c/download", self._download)
        platform.app.router.add_post("/c2c/upload", self._upload)

    def hold(self, data, key):
        """The `media` of something that a person sent, without its key."""
        self._held[handle := _handle()] = data, key
        return {"encrypt_query_param": handle} | self._address("full_url", "download", handle)

    def announce(self, body):
        require(body["media_type"] in (1, 2, 3), "an unknown media type")
        require(body["filesize"] == (body["rawsize"] // 16 + 1) * 16, "a wrong padded size")
        require(body["no_need_thumb"] is True, "no thumbnail")
        require(len(bytes.fromhex(body["aeskey"] + body["filekey"])) == 32, "bad keys")
        self._announced[handle := _handle()] = body
        address = self._address("upload_full_url", "upload", handle, filekey=body["filekey"])
        return address or {"upload_param": handle}

    def file_in(self, item, to):
        require(item["type"] in _ITEMS, "an item that a bot cannot send")
        field, media_type, kind = _ITEMS[item["type"]]
        content, media = item[field], item[field]["media"]
        announced, data = self._uploaded[media["encrypt_query_param"]]
        require(announced["media_type"] == media_type, "uploaded as another type")
        require(announced["to_user_id"] == to, "uploaded for somebody else")
        require(base64.b64decode(media["aes_key"]).decode() == announced["aeskey"], "a wrong key")
        require(media["encrypt_type"] == 1, "a wrong encrypt_type")
        if kind == "document":
            require(content["len"] == str(len(data)), "a wrong length")
            return File(content["file_name"], data)
        size = content["mid_size" if kind == "image" else "video_size"]
        require(size == announced["filesize"], "a wrong size")
        return File("", data, kind)

    def _address(self, field, path, handle, **query):
        query = urlencode({"encrypted_query_param": handle} | query)
        return {field: f"{self.platform.url}/c2c/{path}?{query}"} if self.full_urls else {}

    async def _download(self, request):
        require("Authorization" not in request.headers, "the bot's token went to the CDN")
        data, key = self._held[request.query["encrypted_query_param"]]
        self.downloads += 1
        if key:
            padding = 16 - len(data) % 16
            data = _cipher(key).encryptor().update(data + bytes([padding]) * padding)
        return web.Response(body=data)

    async def _upload(self, request):
        require("Authorization" not in request.headers, "the bot's token went to the CDN")
        require(request.content_type == "application/octet-stream", "a wrong content type")
        announced, sealed = (
            self._announced[request.query["encrypted_query_param"]],
            await request.read(),
        )
        require(request.query["filekey"] == announced["filekey"], "a wrong file key")
        require(len(sealed) == announced["filesize"], "not the size announced")
        padded = _cipher(bytes.fromhex(announced["aeskey"])).decryptor().update(sealed)
        data = padded[: -padded[-1]]
        require(hashlib.md5(data).hexdigest() == announced["rawfilemd5"], "not the file announced")
        self._uploaded[handle := _handle()] = announced, data
        return web.Response(headers={"x-encrypted-param": handle})
