"""The sign-in, and the phone that scans its QR codes."""

from .rules import require

DIGITS = "4271"


class Scanning:
    def __init__(self, platform):
        self.platform = platform
        self.script = []  # the answers before "confirmed": statuses, or whole answers
        self.scanner = 1
        self.codes = 0
        self._offered = []

    def new_code(self, query, body):
        require(query["bot_type"] == "3", "an unknown bot type")
        self.codes += 1
        self._offered = body["local_token_list"]
        address = f"{self.platform.url}/q/{self.codes}"
        return {"qrcode": f"qr{self.codes}", "qrcode_img_content": address, "ret": 0}

    def status(self, query):
        require(query["qrcode"] == f"qr{self.codes}", "an old QR code")
        if self.script[:1] == ["need_verifycode"]:
            if query.get("verify_code") != DIGITS:
                return {"status": "need_verifycode"}
            self.script.pop(0)
        if self.script:
            step = self.script.pop(0)
            return step if isinstance(step, dict) else {"status": step}
        platform = self.platform
        if platform.token in self._offered:  # whether or not it still works
            return {"status": "binded_redirect"}
        return {
            "status": "confirmed",
            "bot_token": platform.issue_token(),
            "ilink_bot_id": platform.bot_id,
            "ilink_user_id": platform.account(self.scanner),
            "baseurl": platform.url,
        }
