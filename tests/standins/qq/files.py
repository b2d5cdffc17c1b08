"""QQ's file store: what people send, and uploads in parts."""

import hashlib
from dataclasses import dataclass, field

from aiohttp import web

from ..chats import File
from .chats import new_id
from .rules import require

BLOCK = 5 << 20

_KINDS = {1: "image", 2: "video", 3: "audio", 4: "document"}
_FORMATS = {
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp"),
    "video": (".mp4",),
    "audio": (".silk", ".mp3", ".wav", ".ogg"),
    "document": ("",),
}


@dataclass
class Upload:
    chat: object
    announced: dict
    put: dict = field(default_factory=dict)
    confirmed: dict = field(default_factory=dict)


class Files:
    def __init__(self, platform):
        self.platform = platform
        self._stored, self._uploads, self._ready = {}, {}, {}

    def offer(self, data):
        self._stored[name := new_id()] = data
        return f"{self.platform.url}/store/{name}"

    async def serve(self, request):
        assert "Authorization" not in request.headers, "the token went to the file store"
        name = request.match_info["name"]
        if request.method == "GET":
            return web.Response(body=self._stored[name])
        assert request.raw_path.endswith("&sign=a%3Db%2Fc"), "the signature was respelt"
        self._uploads[name].put[int(request.query["part"])] = await request.read()
        return web.Response()

    def upload_prepare(self, chat, body):
        require(isinstance(body["file_size"], str), 10000, "file_size is not a string")
        require(0 < int(body["file_size"]) <= 200 << 20, 850031, "the file is too large")
        formats = _FORMATS[_KINDS[body["file_type"]]]
        require(body["file_name"].lower().endswith(formats), 850019, "unsupported format")
        self._uploads[name := new_id()] = Upload(chat, body)
        url = f"{self.platform.url}/store/{name}?part={{}}&sign=a%3Db%2Fc"
        count = -(-int(body["file_size"]) // BLOCK)
        parts = [{"index": n, "presigned_url": url.format(n)} for n in range(1, count + 1)]
        return {"upload_id": name, "block_size": str(BLOCK), "parts": parts}

    def upload_part_finish(self, chat, body):
        upload = self._uploads[body["upload_id"]]
        data = upload.confirmed[body["part_index"]] = upload.put[body["part_index"]]
        found = (str(len(data)), hashlib.md5(data).hexdigest())
        require((body["block_size"], body["md5"]) == found, 40093001, "the part differs")
        return {}

    def files(self, chat, body):
        upload = self._uploads.pop(body["upload_id"])
        require(upload.chat is chat and body["srv_send_msg"] is False, 10000, "not supported")
        data = b"".join(part for _, part in sorted(upload.confirmed.items()))
        sums = {
            "md5": hashlib.md5(data).hexdigest(),
            "sha1": hashlib.sha1(data).hexdigest(),
            "md5_10m": hashlib.md5(data[:10_002_432]).hexdigest(),
        }
        require(sums.items() <= upload.announced.items(), 850019, "the checksums differ")
        file = File(body["file_name"], data, _KINDS[body["file_type"]])
        self._ready[chat.scene, file.id] = file
        return {"file_uuid": new_id(), "file_info": file.id, "ttl": 300}

    def uploaded(self, chat, file_info):
        require((chat.scene, file_info) in self._ready, 304080, "no such file_info in this scene")
        return self._ready[chat.scene, file_info]
