"""Feishu and Lark. Only the settings load with this package; the SDK loads when a bot is opened."""

from collections.abc import AsyncIterator
from typing import ClassVar, Literal

from pydantic import Field

from channels.findings import Finding
from channels.protocol import Channel, Notes
from channels.settings import ChannelSettings, Question, Recall

_LARK = "https://open.larksuite.com"


class FeishuSettings(ChannelSettings):
    title = "Feishu or Lark"
    guide = (
        "Create a custom app at https://open.feishu.cn/app or https://open.larksuite.com/app.\n"
        "Add the Bot feature, import deploy/feishu-permissions.json and publish a version."
    )
    questions: ClassVar[dict[str, Question]] = {
        "domain": Question("feishu or lark", secret=False),
        "app_id": Question("App ID", secret=False),
        "app_secret": Question("App Secret"),
    }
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
    """The app's id."""
    app_secret: str = Field(min_length=1)
    """The app's secret."""
    domain: Literal["feishu", "lark"] = "feishu"
    """`lark` for the international service."""

    @property
    def api_origin(self) -> str:
        return _LARK if self.domain == "lark" and not self.api_base else super().api_origin

    def secrets(self) -> list[str]:
        return [*super().secrets(), self.app_secret]

    def open(self, notes: Notes) -> Channel:
        from channels.feishu.channel import Feishu

        return Feishu(self, notes)

    def check(self, recall: Recall) -> AsyncIterator[Finding]:
        from channels.feishu.checks import check

        return check(self)
