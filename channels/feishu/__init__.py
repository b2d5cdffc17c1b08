"""Feishu and Lark. Only the settings load with this package; the SDK loads when a bot is opened."""

import re
from typing import ClassVar, Literal

from pydantic import Field, field_validator

from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings

_LARK = "https://open.larksuite.com"


class FeishuSettings(ChannelSettings):
    origin = "https://open.feishu.cn"
    needs = "lark_oapi"
    variables: ClassVar[dict[str, str]] = {
        "app_id": "FEISHU_APP_ID",
        "app_secret": "FEISHU_APP_SECRET",
        "domain": "FEISHU_DOMAIN",
    }

    app_id: str = Field(min_length=1)
    app_secret: str = Field(min_length=1)
    domain: Literal["feishu", "lark"] = "feishu"

    @field_validator("allow", "owners")
    @classmethod
    def _check_ids(cls, ids: frozenset[str]) -> frozenset[str]:
        for given in ids - {"*"}:
            if not re.fullmatch(r"o[uc]_\w+", given):
                raise ValueError(
                    f"{given!r} is not an id like ou_… or oc_…; the bot tells strangers theirs"
                )
        return ids

    @property
    def api_origin(self) -> str:
        return _LARK if self.domain == "lark" and not self.api_base else super().api_origin

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.app_secret]

    def open(self, notes: Notes) -> Channel:
        from channels.feishu.channel import Feishu

        return Feishu(self, notes)
