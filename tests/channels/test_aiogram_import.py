"""The quick import of aiogram gives the same classes as the plain one."""

import subprocess
import sys

PROBE = """
import json, sys
if sys.argv[1] == "quick":
    from channels.telegram.sdk import load_aiogram
    load_aiogram()
import pydantic
from aiogram import methods, types
built = types.Message.__pydantic_complete__
assert "defer_build" not in pydantic.BaseModel.model_config
chat = {"id": 1, "type": "private"}
update = types.Update(update_id=1, message={"message_id": 2, "date": 3, "chat": chat, "text": "x"})
send = methods.SendMessage(chat_id=1, text="x", reply_parameters={"message_id": 2})
refused = methods.Response[bool](ok=False, parameters={"retry_after": 3})
print(built, json.dumps([
    [each.model_dump(exclude_unset=True, mode="json") for each in (update, send, refused)],
    types.InlineKeyboardMarkup.model_json_schema(),
]))
"""


def test_only_the_time_of_building_differs():
    def probe(kind):
        return subprocess.check_output([sys.executable, "-c", PROBE, kind], text=True).split(" ", 1)

    (quick_built, quick), (plain_built, plain) = probe("quick"), probe("plain")
    assert (quick_built, plain_built) == ("False", "True")
    assert quick == plain
