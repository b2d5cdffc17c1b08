"""Feishu and Lark. Only the settings load with this package; the SDK loads when a bot is opened."""

from typing import ClassVar

from channels.settings import ChannelSettings


class FeishuSettings(ChannelSettings):
    origin = "https://open.feishu.cn"
    needs = "lark_oapi"
    variables: ClassVar[dict[str, str]] = {
        "app_id": "FEISHU_APP_ID",
        "app_secret": "FEISHU_APP_SECRET",
    }

    app_id: str
    app_secret: str
