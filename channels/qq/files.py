"""Uploads for private chats and groups."""

import asyncio
import hashlib
import io
from pathlib import PurePosixPath

from yarl import URL

from channels.errors import Unavailable
from channels.http import TRANSFER, reaching
from channels.outgoing import Upload
from channels.qq import wire
from channels.qq.api import Api, shaped
from channels.qq.scenes import Scene

_DOCUMENT = 4
# What QQ shows or plays. Trying another format would waste one of the chat's few replies.
_FILE_TYPES = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".gif", ".webp"], 1),
    ".mp4": 2,
    **dict.fromkeys([".mp3", ".wav", ".ogg"], 3),
}
_HEAD = 10_002_432  # bytes that have a checksum of their own


async def upload(api: Api, scene: Scene, openid: str, file: Upload) -> str:
    """Return the `file_info` that a message can carry."""
    base = "/v2/users/{id}" if scene is Scene.USER else "/v2/groups/{id}"
    suffix = "" if file.kind == "document" else PurePosixPath(file.name).suffix.lower()
    about = {"file_type": _FILE_TYPES.get(suffix, _DOCUMENT), "file_name": file.name}
    sums = await asyncio.to_thread(_checksums, file.data)
    plan = shaped(await api.post(f"{base}/upload_prepare", openid, **about, **sums), wire.Prepared)
    # Indexes start at 0 in QQ's manual and at 1 in its answers, so only their order is used.
    for number, part in enumerate(sorted(plan.parts, key=lambda part: part.index)):
        data = file.data[number * plan.block_size : (number + 1) * plan.block_size]
        await _put(api, part.presigned_url, data)
        await api.post(
            f"{base}/upload_part_finish",
            openid,
            upload_id=plan.upload_id,
            part_index=part.index,
            block_size=str(len(data)),
            md5=await asyncio.to_thread(_md5, data),
        )
    answer = await api.post(
        f"{base}/files", openid, **about, upload_id=plan.upload_id, srv_send_msg=False
    )
    return shaped(answer, wire.Uploaded).file_info


async def _put(api: Api, url: str, data: bytes) -> None:
    """The address is signed as it is spelt, and gets no token."""
    with reaching():
        async with api.http.session.put(
            URL(url, encoded=True), data=io.BytesIO(data), timeout=TRANSFER
        ) as response:
            if not response.ok:
                raise Unavailable(f"QQ's file store answered HTTP {response.status}")


def _checksums(data: bytes) -> dict[str, str]:
    return {
        "file_size": str(len(data)),
        "md5": _md5(data),
        "md5_10m": _md5(data[:_HEAD]),
        "sha1": hashlib.sha1(data, usedforsecurity=False).hexdigest(),
    }


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
