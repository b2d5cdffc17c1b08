"""Long replies, from the model's stream to the platform's messages."""

import asyncio
from dataclasses import replace

from tests.bench.stage import PATIENCE
from tests.standins.models import say
from tests.standins.registry import CLASSES

from .inputs import Writer
from .trial import sizes

_TOKENS = 1000
_PAUSE = 0.001  # after each token, so that they arrive apart and previews have time to show
_END = "ENDOFREPLY"


async def markdown(trial):
    await _on_each_platform(trial, cjk=False)


async def cjk(trial):
    await _on_each_platform(trial, cjk=True)


async def wires(trial):
    """As fast as the model can write, so that reading its format is most of the work."""
    for wire in ("openai", "anthropic"):
        writer = Writer(trial.chance())
        async with trial.stage(wire=wire) as ready:
            for size in sizes(_TOKENS):
                reply = say([f"{writer.word()} " for _ in range(size)] + [_END])
                async with trial.timing(ready, f"{{}} plain tokens at once, `{wire}`", size, 3):
                    for _ in range(3):
                        await _hears(ready, ready.newcomer(), reply)


async def _on_each_platform(trial, cjk):
    """Side by side, since each spends most of its time waiting for the next token."""
    writer = Writer(trial.chance(), cjk)
    replies = [(size, say([*writer.tokens(size), f"\n\n{_END}"])) for size in sizes(_TOKENS)]

    async def through(platform, label):
        async with trial.stage(platform) as ready:
            for size, reply in replies:
                person = ready.newcomer()
                async with trial.timing(ready, label, size):
                    await _hears(ready, person, replace(reply, pause=_PAUSE))
                edited = any(len(message.versions) > 1 for message in person.replies())
                assert edited or person.chat.drafts or not ready.platform.has_previews, platform

    async with asyncio.TaskGroup() as group:
        for platform in trial.platforms:
            trial.row(label := f"{{}} tokens streamed to {CLASSES[platform]}")  # keeps their order
            group.create_task(through(platform, label))


async def _hears(ready, person, reply):
    def is_last(message):
        return _END in message.text and not message.streaming

    ready.model.will(reply)
    person.says("write it all out")
    async with asyncio.timeout(PATIENCE):
        while not any(map(is_last, person.replies()[-3:])):
            await asyncio.sleep(0.02)
            # Where replies have a quota, the rest comes when the person speaks again.
            if ready.gateway.query("SELECT 1 FROM outbox WHERE state = 'held' LIMIT 1"):
                said = len(person.replies())
                person.says(f"{ready.platform.prefix}whoami")
                await person.chat.wait(lambda n=said: person.replies()[n:], "the rest", PATIENCE)
