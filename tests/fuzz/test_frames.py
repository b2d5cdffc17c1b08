"""One gateway on all six platforms. No frame costs a link, or the message that follows it."""

import asyncio
import contextlib
import itertools
import json

import pytest

from tests.fuzz.spoiling import DEEP, examples, spoiled, spoilers, written
from tests.standins.gateway import Gateway
from tests.standins.media import picture
from tests.standins.models import call, say
from tests.standins.registry import CLASSES, standin

INTACT = "intact"  # a frame with this word in it is left alone
FIELDS = [{"name": "Tea", "label": "Tea", "type": "select", "options": ["Green", "Black"]}]
FIELDS += [{"name": "Note", "label": "Note", "type": "text"}]


def tap(platform, spoil):
    """From now on, each event passes through `spoil` on its way to the gateway."""

    def wrap(holder, name, change):
        send = getattr(holder, name)
        setattr(holder, name, lambda frame, *more: send(change(frame), *more))

    def dispatched(text):
        is_event = isinstance(text, str) and json.loads(text)["op"] == 0
        return written(spoil(json.loads(text))) if is_event else text

    match platform.name:
        case "telegram":
            wrap(platform.updates, "push", spoil)
        case "wechat":
            wrap(platform, "deliver", spoil)
        case "slack":
            wrap(platform.sockets, "send", lambda frame: written(spoil(frame)))
        case "feishu":
            wrap(platform.socket, "push_raw", lambda raw: written(spoil(json.loads(raw))).encode())
        case "discord":
            wrap(platform.socket.link.frames, "put_nowait", dispatched)
        case "qq":
            wrap(platform.socket, "write", dispatched)


def replay_findings(platform):
    """Each of these once cost the link, and on a platform that repeats it, did so for ever."""
    dan = platform.person(9, "Dan")
    match platform.name:
        case "telegram":
            platform.push({"message": {"\ud83d": INTACT}})
        case "wechat":
            late = {"create_time_ms": 10**400, "context_token": INTACT}
            platform.deliver({"from_user_id": dan.id} | late)
            dan.sends({"type": 4, "file_item": {"file_name": INTACT, "len": "9" * 5000}})
        case "slack":
            unstorable = {"type": "message", "channel": "D\udc00", "user": dan.id, "ts": "1.1"}
            for event in (unstorable | {"text": "hello"}, 1):
                payload = {"type": "event_callback", "event_id": INTACT, "event": event}
                platform.sockets.send({"envelope_id": INTACT, "payload": payload})


async def torment(platform, pending):
    def spoil(frame):
        return spoiled(frame, pending.pop()) if pending and INTACT not in str(frame) else frame

    bob, group = (
        platform.person(8, f"Bob on {platform.name}"),
        platform.has_groups and platform.group("Family"),
    )
    tap(platform, spoil)
    replay_findings(platform)
    for number in itertools.count(100, 2):
        ann, cy = platform.person(number, "Ann"), platform.person(number + 1, "Cy")
        cy.says(f"an {INTACT} form")
        card = await cy.sees("Order")
        presses = []
        if platform.has_sheets:
            presses += [cy.submits(card, {"Tea": "Green", "Note": "Hot"}) for _ in range(3)]
        if platform.has_buttons:
            presses += [cy.presses(card.labels[0], card) for _ in range(3)]
        pressing = list(map(asyncio.create_task, presses))  # some are never answered
        await asyncio.sleep(0)
        first = ann.says("hello")
        ann.says("and this?", reply_to=first)
        ann.says(f"{platform.prefix}status")
        ann.sends_file("a.txt", b"text")
        ann.sends_voice(b"OggS")
        if number % 10 == 2:  # each is shrunk in a process of its own
            ann.sends_photos(picture("red"))
        if group:
            ann.mentions("and there?", group, reply_to=ann.mentions("hello", group))
        bob.says(f"{INTACT} {number}")
        await bob.sees(f"You said: {INTACT} {number}")
        for press in pressing:
            press.cancel()
        await asyncio.gather(*pressing, return_exceptions=True)
        if not pending:
            return


@pytest.mark.timeout(1200)
async def test_spoiled_frames_disturb_nobody(tmp_path, model, pytestconfig):
    def respond(request):
        if request.user_text.endswith("form") and not request.results:
            return call("ask_user", title="Order", fields=FIELDS)
        return say("You said: " + request.user_text.rpartition("\n")[2][:50])

    model.respond, model.hears = respond, lambda data: "Heard"
    names = pytestconfig.option.platform or list(CLASSES)
    async with contextlib.AsyncExitStack() as stack:
        platforms = [await stack.enter_async_context(standin(n)(validate=False)) for n in names]
        gateway = stack.enter_context(Gateway(tmp_path / "gateway", platforms[0], model))
        for table in (gateway.channel, *map(gateway.add, platforms[1:])):
            table |= {"allow": ["*"]}  # so that a spoiled id is stored too
        await gateway.start(
            defaults={"language": "en", "transcription_model": "main/whisper"},
            memory={"embedding_model": ""},
        )
        await asyncio.sleep(0.1)  # for the greetings
        # A poll's events share one document, and nothing can be read of one that is too deep.
        polled, pushed = examples(spoilers(), 0.1), examples(spoilers(DEEP), 0.1)
        await asyncio.gather(
            *(
                torment(p, [*(polled if p.name in ("telegram", "wechat") else pushed)])
                for p in platforms
            )
        )
        assert not gateway.problems()
        assert "will reconnect" not in gateway.output
