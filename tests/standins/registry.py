"""Each platform's stand-in, by the name of its channel."""

import importlib

CLASSES = {
    "telegram": "Telegram",
    "slack": "Slack",
    "discord": "Discord",
    "feishu": "Feishu",
    "qq": "QQ",
    "wechat": "WeChat",
}


def standin(name):
    return getattr(importlib.import_module(f"tests.standins.{name}"), CLASSES[name])
