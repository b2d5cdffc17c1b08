"""Each platform's story, while its channel moves between nodes. They share one cluster."""

import asyncio
import contextlib

import pytest
from aiohttp import web

from tests.standins.apart import divide_work, share_work
from tests.standins.gateway import Gateway
from tests.standins.models import call, say
from tests.standins.registry import CLASSES, standin
from tests.standins.serving import until

_HELD_BY = "SELECT 1 FROM leases JOIN nodes ON id = node_id WHERE nodes.name LIKE '% {}'"


class Story:
    """Ann on one platform, and the sockets or polls that the platform has open."""

    def __init__(self, name):
        self.platform, self.said = standin(name)(), []
        self.open = self.most_open = 0
        self.platform.app.middlewares.append(self._count)

    @web.middleware
    async def _count(self, request, handler):
        is_link = "Upgrade" in request.headers or request.path.lower().endswith("getupdates")
        self.open += is_link
        self.most_open = max(self.most_open, self.open)
        try:
            return await handler(request)
        finally:
            self.open -= is_link

    async def begins(self):
        ann = self.ann = self.platform.person(7, "Ann")
        self.says("hello")
        await self.is_answered()
        ann.sends_file("menu.bin", b"\0soup")
        card = await ann.sees("Approve send_file?")
        if self.platform.has_buttons:
            await ann.presses("Approve", card)
        else:
            ann.says("/approve")
        await ann.sees("Done")
        assert [m.file.data for m in ann.replies() if m.file] == [b"\0soup"]

    def says(self, text):
        self.said.append(f"You said: {text}")
        self.ann.says(text)

    async def is_answered(self):
        await self.ann.sees(self.said[-1])


@pytest.fixture
async def stories(pytestconfig):
    stories = {name: Story(name) for name in pytestconfig.option.platform or CLASSES}
    async with contextlib.AsyncExitStack() as stack:
        for story in stories.values():
            await stack.enter_async_context(story.platform)
        yield stories
    assert not [text for story in stories.values() for text in story.platform.unexpected_refusals]


@pytest.fixture
def gateway(tmp_path, stories, model, postgres, shared_redis):
    first, *others = (story.platform for story in stories.values())
    with Gateway(tmp_path / "gateway", first, model) as program:
        for platform in others:
            program.add(platform)
        program.use_cluster(postgres, shared_redis, prepared=True)
        program.configure(cluster={"lease": 1.5}, defaults={"language": "en", "approval": "manual"})
        yield program
    postgres.drop(program.database)


def respond(request):
    if request.results:
        return say("Done")
    if "menu.bin" in request.user_text:
        return call("send_file", path="uploads/menu.bin")
    return say(f"You said: {request.user_text.splitlines()[-1]}")


async def test_every_platform_as_its_receiver_pauses_stops_and_dies(gateway, model, stories, nodes):
    model.respond, everyone = respond, stories.values()
    first, second = nodes(2)
    divide_work(gateway, first.listen)
    for name, story in stories.items():
        await story.platform.prepare(gateway, name)
    await asyncio.gather(first.start(), second.start())
    await until(lambda: first.output.count(" is connected") == len(stories))
    await asyncio.gather(*(story.begins() for story in everyone))
    await gateway.delivered()
    share_work(gateway)

    async def all_say(text):
        for story in everyone:
            story.says(text)
        await asyncio.gather(*(story.is_answered() for story in everyone))
        await gateway.delivered()

    if feishu := stories.get("feishu"):  # which goes on writing to the paused node's socket
        feishu.platform.expect_refusal("an event was not acknowledged")
    first.pause()
    await all_say("while it is paused")
    if qq := stories.get("qq"):  # so the session that the first node remembers is no more
        qq.platform.socket.write(4006)
        await until(lambda: qq.platform.socket.identified == 2)
    first.resume()
    await until(lambda: first.output.count("This is node") == 2)
    await until(lambda: all(story.open == 1 for story in everyone))
    for story in everyone:
        story.most_open = 1

    stopping = asyncio.create_task(second.stop())
    await until(lambda: not gateway.query(_HELD_BY.format(second.listen)))
    await all_say("while it stops")
    assert await stopping == 0
    assert not ("wechat" in stories and stories["wechat"].platform.stopped)

    await second.start()
    first.kill()
    await all_say("while it is dead")
    for name, story in stories.items():
        assert [m.text for m in story.ann.replies("You said")] == story.said, name
        assert story.most_open == 1, name
    assert len(model.requests) == 6 * len(stories)
