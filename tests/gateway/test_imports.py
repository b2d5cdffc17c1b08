"""An SDK that is imported in part gives what the plain import gives, and stays out of the way."""

import subprocess
import sys

import pytest

# What the gateway does with each, and then what an operator's own tool might.
PROBES = {
    "aiogram": (
        """
from channels.telegram.api import AiohttpSession, _method
from aiogram.types import BufferedInputFile
send = _method("sendDocument")(chat_id=1, caption="x", document=BufferedInputFile(b"", "a"))
print([(k["name"], v) for k, _, v in AiohttpSession().build_form_data(None, send)._fields][:2])
print(AiohttpSession().check_response(None, send, 200, '{"ok": true, "result": {"a": 1}}'))
""",
        """
from aiogram.types.chat import Chat
print(Chat(id=1, type="private").model_dump(exclude_unset=True))
from aiogram.types.message import Message
print(Message(message_id=2, date=3, chat={"id": 1, "type": "private"}).chat.id)
from aiogram import Bot, F, methods, types
message = {"message_id": 2, "date": 3, "chat": {"id": 1, "type": "private"}, "text": "x"}
print(Bot, types.Update(update_id=1, message=message).model_dump(exclude_unset=True, mode="json"))
print(repr(methods.SendMessage(chat_id=1, text="x", reply_parameters={"message_id": 2}).text))
""",
    ),
    "lark_oapi": (
        """
from channels.feishu.sdk import Frame, get_message_resource
request = get_message_resource().message_id("om_1").file_key("key").type("file").build()
ping = Frame(SeqID=1, LogID=2, service=3, method=0).SerializeToString()
print(request.http_method.name, request.uri, request.paths, request.queries, ping)
""",
        """
import lark_oapi as lark
print(lark.Client, lark.ws.Client, lark.im.v1.P2ImMessageReceiveV1, lark.cardkit.v1.Card)
""",
    ),
    "openai": (
        """
import openai
client = openai.AsyncOpenAI(api_key="key", base_url="http://127.0.0.1:1")
print(sorted(client.default_headers), client.user_agent, openai.APIStatusError.__name__)
""",
        """
openai.api_key, openai.base_url = "own", "http://127.0.0.1:1"
import concurrent.futures, time
def late(seconds):  # as when two chats first use a tool at once
    time.sleep(seconds)
    return openai.AzureOpenAI.__name__
print(list(concurrent.futures.ThreadPoolExecutor().map(late, [0, 0.02, 0.05])))
from openai.types.chat import ChatCompletionMessage
print(openai.chat.completions._client.api_key, ChatCompletionMessage(role="assistant"))
""",
    ),
    "anthropic": (
        """
import anthropic
client = anthropic.AsyncAnthropic(api_key="key", base_url="http://127.0.0.1:1")
print(sorted(client.default_headers.items()), anthropic.APIStatusError.__name__)
""",
        """
print(anthropic.Anthropic.__name__, anthropic.types.TextBlock(type="text", text="x"))
print(type(client.messages).__name__)
""",
    ),
}


@pytest.mark.parametrize("sdk", PROBES)
def test_only_the_number_of_modules_differs(sdk):
    ours, theirs = PROBES[sdk]
    count = f"print(sum(name.startswith('{sdk}.') for name in sys.modules), file=sys.stderr)"

    def probe(first):
        program = "\n".join(["import gc, sys; gc.disable()", first, ours, count, theirs])
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return int(done.stderr.split()[0]), done.stdout

    few, quick = probe("from gateway import imports; imports.install()")
    many, plain = probe("")
    assert quick == plain
    assert few < many / 2
