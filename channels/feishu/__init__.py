"""Feishu and Lark. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar, Literal

from pydantic import Field

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings

_LARK = "https://open.larksuite.com"


class FeishuSettings(ChannelSettings):
    origin = "https://open.feishu.cn"
    needs = "lark_oapi"
    group_shape = r"oc_\w+"
    id_shape = (r"o[uc]_\w+", "an id like ou_… or oc_…")
    variables: ClassVar[dict[str, str]] = {
        "app_id": "FEISHU_APP_ID",
        "app_secret": "FEISHU_APP_SECRET",
        "domain": "FEISHU_DOMAIN",
    }

    app_id: str = Field(min_length=1)
    app_secret: str = Field(min_length=1)
    domain: Literal["feishu", "lark"] = "feishu"

    @property
    def api_origin(self) -> str:
        return _LARK if self.domain == "lark" and not self.api_base else super().api_origin

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.app_secret]

    def open(self, notes: Notes) -> Channel:
        from channels.feishu.channel import Feishu

        return Feishu(self, notes)
