"""The quick import of lark-oapi gives what the plain one gives, and stays out of its way."""

import subprocess
import sys

PROBE = """
import sys
if sys.argv[1] == "quick":
    from channels.feishu.sdk import Frame, get_message_resource as builder
else:
    from lark_oapi.api.im.v1 import GetMessageResourceRequest
    from lark_oapi.ws.client import Frame
    builder = GetMessageResourceRequest.builder

request = builder().message_id("om_1").file_key("key").type("file").build()
ping = Frame(SeqID=1, LogID=2, service=3, method=0)
ping.headers.add(key="type", value="ping")
again = Frame.FromString(ping.SerializeToString()).SerializeToString()
print(len(sys.modules) < 1500)
print(request.http_method.name, request.uri, request.paths, request.queries, again)

import lark_oapi as lark
print(lark.Client, lark.ws.Client, lark.im.v1.P2ImMessageReceiveV1, lark.cardkit.v1.Card)
"""


def test_only_the_number_of_modules_differs():
    def probe(kind):
        return subprocess.check_output([sys.executable, "-c", PROBE, kind], text=True).split(
            "\n", 1
        )

    (quick_is_small, quick), (plain_is_small, plain) = probe("quick"), probe("plain")
    assert (quick_is_small, plain_is_small) == ("True", "False")
    assert quick == plain
