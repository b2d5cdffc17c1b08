"""What Discord refuses. Lengths are in UTF-16 units, the stricter reading of its documents."""

import re

_OPTIONS = {3: (1, 25), 21: (2, 10), 22: (1, 10)}


class ApiError(Exception):
    def __init__(self, status, code, message, **more):
        super().__init__(f"{status} {code} {message}")
        self.status, self.body = status, {"code": code, "message": message} | more


def require(condition, what):
    if not condition:
        raise ApiError(400, 50035, f"Invalid Form Body: {what}")


def sized(text, most, what, least=1):
    units = len(text.encode("utf-16-le")) // 2
    require(len(text.strip()) >= least and units <= most, f"{what} must be {least} to {most} long")


def check_message(body, has_file=False):
    content = body.get("content", "")
    if not (content.strip() or has_file):
        raise ApiError(400, 50006, "Cannot send an empty message")
    sized(content, 2000, "content", least=0)
    sized(body.get("nonce", ""), 25, "nonce", least=0)
    rows = body.get("components", [])
    require(len(rows) <= 5, "at most 5 rows")
    for row in rows:
        require(row["type"] == 1 and 1 <= len(row["components"]) <= 5, "a row holds 1 to 5")
    buttons = [button for row in rows for button in row["components"]]
    _check_ids(buttons)
    for button in buttons:
        require(button["type"] == 2 and button["style"] in (1, 2, 3, 4), "not a button")
        sized(button["label"], 80, "a button's label")


def check_modal(modal):
    sized(modal["title"], 45, "title")
    require(1 <= len(modal["components"]) <= 5, "a modal holds 1 to 5 components")
    _check_ids([modal])
    _check_ids([label["component"] for label in modal["components"]])
    for label in modal["components"]:
        control = label["component"]
        require(label["type"] == 18 and control["type"] in (3, 4, 21, 22, 23), "not an input")
        require(not control.get("disabled") and not control.get("label"), "not in a label")
        sized(label["label"], 45, "label")
        sized(label.get("description") or "", 100, "description", least=0)
        if control["type"] == 4:
            sized(control.get("value") or "", 4000, "value", least=0)
        elif control["type"] in _OPTIONS:
            _check_options(control, *_OPTIONS[control["type"]])


def check_choices(choices):
    require(len(choices) <= 25, "at most 25 choices")
    for choice in choices:
        sized(choice["name"], 100, "a choice's name")
        sized(choice["value"], 100, "a choice's value")


def check_commands(commands):
    require(len({each["name"] for each in commands}) == len(commands) <= 100, "command names")
    for each in commands:
        require(re.fullmatch(r"[-_a-z0-9]{1,32}", each["name"]), "a command's name")
        for text in (each["description"], *each.get("description_localizations", {}).values()):
            sized(text, 100, "description")
        check_commands(each.get("options", []))


def _check_ids(components):
    ids = [component["custom_id"] for component in components]
    require(len(set(ids)) == len(ids), "custom_id is repeated")
    for each in ids:
        sized(each, 100, "custom_id")


def _check_options(control, least, most):
    options = control["options"]
    require(least <= len(options) <= most, f"{least} to {most} options")
    require(len({option["value"] for option in options}) == len(options), "a value is repeated")
    for option in options:
        sized(option["label"], 100, "an option's label")
    highest = control.get("max_values", len(options) if control["type"] == 22 else 1)
    require(sum(bool(o.get("default")) for o in options) <= highest <= len(options), "max_values")
    require(control.get("min_values", 1) or not control.get("required", True), "min_values")
