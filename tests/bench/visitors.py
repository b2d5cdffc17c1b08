"""People who come, do one thing and go, and a model that serves them. Neither remembers much."""

import asyncio
import itertools
import random
import re
from collections import Counter, deque

from tests.bench.stage import PATIENCE
from tests.standins.jobs import is_run
from tests.standins.models import call, cut_off, error, hold, say
from tests.standins.telegram.chats import Chat

_REMEMBERED = 100  # people who may come back
_ASKED = re.compile(r"(\w+) (m\d+x)")
_WORDS = "Some **words** to read. " * 20
_SURE = [{"name": "sure", "label": "Sure", "type": "confirm"}]
_DEEDS = {"talk": 3, "stream": 3, "long": 1, "tool": 4, "card": 2, "ignore": 1}
_DEEDS |= {"file": 1, "command": 2, "schedule": 1, "stop": 1, "group": 1}


class Visitors:
    def __init__(self, stage):
        self._telegram, self._model = stage.platform, stage.model
        self._dice, self._numbers = random.Random(0), itertools.count(100)
        self._away = deque()
        self._broken = set()  # the marks of visits whose one model call has failed
        self.counts = Counter()
        self.lost = []
        self._model.respond = self._respond

    async def visit(self):
        number, dice = next(self._numbers), self._dice
        if self._away and dice.random() < 0.5:
            self._away.remove(person := dice.choice(self._away))
        else:
            person = self._telegram.person(number, f"P{number}")
            self.counts["people"] += 1
        [deed], mark = dice.choices(list(_DEEDS), list(_DEEDS.values())), f"m{number}x"
        person.chat.mark_read()
        try:
            await self._do(person, deed, mark)
        except AssertionError as missed:
            self.lost.append(f"{deed}: {missed}")
            return
        finally:
            self._broken.discard(mark)
        self.counts["visits"] += 1
        self._away.append(person)
        if deed == "ignore":  # or their next words would be taken for the card's answer
            self._leave(self._away.pop().chat)
        elif len(self._away) > _REMEMBERED:
            self._leave(self._away.popleft().chat)

    async def _do(self, person, deed, mark):
        chat, words = person.chat, f"{deed} {mark}"
        if deed == "command":
            person.says(self._dice.choice(["/new", "/status", "/help", "/schedules"]))
            await chat.sees(timeout=PATIENCE)
            return
        if deed == "group":
            # Not `telegram.group`, whose ids would come round again as chats are forgotten.
            chat = Chat(self._telegram, -next(self._numbers), mark, "group")
            self._telegram.chats[chat.id] = chat
            person.mentions(words, chat)
        elif deed == "file":
            person.sends_file("notes.txt", _WORDS.encode(), caption=words)
        else:
            person.says(words)
        if deed == "ignore":
            await chat.is_offered("Yes", timeout=PATIENCE)
            return
        if deed == "stop":
            await chat.sees_draft(mark, PATIENCE)
            person.says("/stop")
            await chat.sees("Stopped", PATIENCE)
            return
        if deed == "card":
            card = await chat.is_offered("Yes", timeout=PATIENCE)
            await person.taps("Yes", card, PATIENCE)
        await chat.sees(lambda message: message.text.endswith(f"Done {mark}"), PATIENCE)
        if deed == "schedule":
            await chat.sees(f"Ran {mark}", PATIENCE)
        if deed == "group":
            self._leave(chat)

    def _leave(self, chat):
        """Once whatever may be on its way there has arrived."""

        def forget():
            ends = Counter(re.findall(r"Done m\d+x", " ".join(m.text for m in chat.replies())))
            self.counts["repeated"] += ends.total() - len(ends)
            for message in chat.transcript():
                if message.file:
                    del self._telegram.files[message.file.id]
            del self._telegram.chats[chat.id]

        asyncio.get_running_loop().call_later(PATIENCE / 2, forget)

    def _respond(self, request):
        asked = _ASKED.findall(request.user_text)
        if not (asked and request.tools):  # a title, a digest or a summary
            return say("Nothing")
        deed, mark = asked[-1]
        if is_run(request):
            return say(f"Ran {mark}")
        if deed == "stop":
            return hold(say(f"{mark} {_WORDS}"), after_chunks=2)
        if mark not in self._broken and self._dice.random() < 0.05:
            self._broken.add(mark)
            self.counts["model faults"] += 1
            return self._dice.choice([cut_off(say(_WORDS), 2), error(429), error(503)])
        if not request.results:
            match deed:
                case "tool":  # large, so that the cache of histories fills in minutes
                    return call("write_file", path="notes.md", content=_WORDS * 100)
                case "card" | "ignore":
                    return call("ask_user", title="Go on?", fields=_SURE)
                case "schedule":
                    return call("schedule", prompt=f"run {mark}", at="2s")
        answer = say(f"{_WORDS * (12 if deed == 'long' else 1)}Done {mark}", chunks=10)
        if deed in ("stream", "group"):
            answer = hold(answer, after_chunks=5)
            asyncio.get_running_loop().call_later(1.5, answer.release)
        return answer
