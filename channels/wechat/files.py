"""Files, which lie on WeChat's CDN under a key of their own. The CDN never sees the bot's token."""

import asyncio
import base64
import hashlib
import io
import secrets
from urllib.parse import urlencode

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7
from msgspec import json

from channels.errors import Rejected, TooLarge, Unavailable
from channels.events import Attachment
from channels.http import MAX_DOWNLOAD, TRANSFER, reaching
from channels.outgoing import Upload
from channels.wechat import wire
from channels.wechat.account import Account
from channels.wechat.api import Api, check_status

_MEDIA_TYPES = {"image": 1, "video": 2, "audio": 3, "document": 3}  # not the types of items


class Files:
    def __init__(self, api: Api, cdn_base: str) -> None:
        self._api = api
        self._cdn = cdn_base.rstrip("/")

    async def download(self, attachment: Attachment) -> bytes:
        if attachment.size > MAX_DOWNLOAD:
            raise TooLarge(MAX_DOWNLOAD)
        media = json.decode(attachment.ref, type=wire.Media)
        url = self._address(media.full_url, "download", media.encrypt_query_param)
        data = await self._api.http.download(url)
        if not media.aes_key:
            return data
        try:
            return await asyncio.to_thread(decrypt, data, _key(media.aes_key))
        except ValueError:
            raise Rejected("the file does not match its key") from None

    async def upload(self, account: Account, person: str, file: Upload) -> dict[str, object]:
        """Return the item that shows it in a message."""
        key, name = secrets.token_bytes(16), secrets.token_hex(16)
        sealed, digest = await asyncio.to_thread(
            lambda: (encrypt(file.data, key), hashlib.md5(file.data, usedforsecurity=False))
        )
        place = await self._api.call(
            account,
            "getuploadurl",
            wire.UploadPlace,
            filekey=name,
            media_type=_MEDIA_TYPES[file.kind],
            to_user_id=person,
            rawsize=len(file.data),
            rawfilemd5=digest.hexdigest(),
            filesize=len(sealed),
            no_need_thumb=True,
            aeskey=key.hex(),
        )
        url = self._address(place.upload_full_url, "upload", place.upload_param, filekey=name)
        media = {
            "encrypt_query_param": await self._post(url, sealed),
            "aes_key": base64.b64encode(key.hex().encode()).decode(),
            "encrypt_type": 1,
        }
        if file.kind == "image":
            return {"type": wire.IMAGE, "image_item": {"media": media, "mid_size": len(sealed)}}
        if file.kind == "video":
            return {"type": wire.VIDEO, "video_item": {"media": media, "video_size": len(sealed)}}
        document = {"media": media, "file_name": file.name, "len": str(len(file.data))}
        return {"type": wire.FILE, "file_item": document}

    async def _post(self, url: str, sealed: bytes) -> str:
        with reaching():
            async with self._api.http.session.post(
                url, data=io.BytesIO(sealed), timeout=TRANSFER, allow_redirects=False
            ) as response:
                if 400 <= response.status < 500 and response.status != 429:
                    raise Rejected(f"the CDN refused the file with HTTP {response.status}")
                check_status(response)
                if not (handle := response.headers.get("x-encrypted-param")):
                    raise Unavailable("the CDN did not say where it put the file")
                return handle

    def _address(self, given: str, path: str, handle: str, **query: str) -> str:
        if self._api.trusts(given):
            return given
        if not handle:
            raise Rejected("the file has no address on WeChat's CDN")
        return f"{self._cdn}/{path}?{urlencode({'encrypted_query_param': handle} | query)}"


def encrypt(data: bytes, key: bytes) -> bytes:
    padder, cipher = PKCS7(128).padder(), Cipher(algorithms.AES128(key), modes.ECB()).encryptor()
    return cipher.update(padder.update(data) + padder.finalize()) + cipher.finalize()


def decrypt(data: bytes, key: bytes) -> bytes:
    padder, cipher = PKCS7(128).unpadder(), Cipher(algorithms.AES128(key), modes.ECB()).decryptor()
    return padder.update(cipher.update(data) + cipher.finalize()) + padder.finalize()


def _key(encoded: str) -> bytes:
    """Base64, of the key itself or of its hex digits."""
    key = base64.b64decode(encoded)
    return bytes.fromhex(key.decode()) if len(key) == 32 else key
