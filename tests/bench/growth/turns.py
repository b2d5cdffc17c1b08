"""Turns that take files, wait on cards and use tools."""

import contextlib

from gateway.store.sqlite import Sqlite
from tests.bench.memory.corpus import fillers, write
from tests.bench.stage import PATIENCE
from tests.standins.jobs import asks, obedient
from tests.standins.media import pdf
from tests.standins.models import call, say

from .inputs import Writer, photo
from .trial import sizes

_TIMES = 5  # for a job that is too short to be timed once


async def uses(person, tool, expected, **arguments):
    """A turn of one call, with the `obedient` model."""
    asks(person, tool, **arguments)
    answer = await person.sees("Result: ", PATIENCE)
    assert expected in answer.text, answer


async def attachments(trial):
    writer = Writer(chance := trial.chance())
    kinds = [
        ("a text file of {} KB", 100, "a.txt", lambda size: writer.prose(1000 * size).encode()),
        ("a PDF of {} pages", 20, "a.pdf", lambda n: pdf(*(writer.prose(2000) for _ in range(n)))),
        ("a photo of {} kilopixels", 1200, "a.jpg", lambda size: photo(chance, 1000 * size)),
    ]
    async with trial.stage() as ready:
        for label, usual, name, make in kinds:
            for size in sizes(usual):
                person, data = ready.newcomer(), make(size)
                async with trial.timing(ready, label, size):
                    person.sends_file(name, data, caption="look here")
                    await person.sees("endhere", PATIENCE)
                    [request] = ready.model.requests
                    assert request.images or len(request.user_text) > 10_000, request.user_text


async def cards(trial):
    writer = Writer(trial.chance())

    async def is_asked_to_approve(person, group=None):
        asks(person, "write_file", group, path=writer.word(), content=writer.prose(300))
        return await (group or person).sees("Approve write_file?", PATIENCE)

    async def approves(person, card):
        await person.presses("Approve", card)
        await card.chat.sees("Result: Wrote", PATIENCE)

    async def is_asked_to_fill(person):
        options = [f"{writer.word()} {number}" for number in range(8)]
        fields = [{"name": "a", "label": "Name", "type": "text"}]
        fields += [{"name": "b", "label": "Kind", "type": "select", "options": options}]
        asks(person, "ask_user", title=writer.words(3), fields=fields)
        await person.sees("(1/2)", PATIENCE)
        return options[3]

    async def fills(person, option):
        person.says(writer.word())
        await person.taps(option, timeout=PATIENCE)
        await person.sees("Result: {", PATIENCE)

    async with trial.stage(defaults={"approval": "manual"}) as ready:
        ready.model.respond = obedient
        kinds = ("approvals", is_asked_to_approve, approves), ("forms", is_asked_to_fill, fills)
        for kind, is_asked, answers in kinds:
            for size in sizes(20):
                people = [ready.newcomer() for _ in range(size)]
                async with trial.timing(ready, f"{{}} people's {kind}, open, then answered", size):
                    opened = [await is_asked(person) for person in people]
                    for person, card in zip(people, opened, strict=True):
                        await answers(person, card)
        for size in sizes(10):
            group, people = ready.platform.group("Team"), [ready.newcomer() for _ in range(size)]
            async with trial.timing(ready, "{} approvals in one group, open, then answered", size):
                opened = [await is_asked_to_approve(person, group) for person in people]
                for person, card in zip(people, opened, strict=True):
                    await approves(person, card)


async def steps(trial):
    """Each request holds all the steps before it, so the bytes to send grow as their square."""
    for wire in ("openai", "anthropic"):
        writer = Writer(trial.chance())
        async with trial.stage(wire=wire, defaults={"max_steps": 1000}) as ready:
            for size in sizes(50):
                for path in (f"notes/{number % 10}.txt" for number in range(size // 2)):
                    ready.model.will(call("write_file", path=path, content=writer.words(12)))
                    ready.model.will(call("read_file", path=path))
                ready.model.will(say("All done"))
                person = ready.newcomer()
                async with trial.timing(ready, f"{{}} tool steps in a turn, `{wire}`", size):
                    person.says("work")
                    await person.sees("All done", 5 * PATIENCE)
                    assert len(ready.model.requests) == size + 1
                    assert ready.model.requests[-2].results[0].startswith("Wrote")


async def files(trial):
    writer = Writer(trial.chance())
    async with trial.stage(defaults={"approval": "off"}) as ready:
        ready.model.respond = obedient
        for size in sizes(500):
            person = ready.newcomer()
            await uses(person, "write_file", "Wrote", path=f"{person.id}.txt", content="first")
            [first] = ready.gateway.home.glob(f"peers/*/workspace/{person.id}.txt")
            for number in range(size):
                (folder := first.parent / f"part{number // 50}").mkdir(exist_ok=True)
                (folder / f"{number}.txt").write_text(writer.prose(1000))
            async with trial.timing(ready, "a command that checkpoints {} new files", size):
                await uses(person, "terminal", "made", command="echo 0 > a.txt && echo made")
            async with trial.timing(ready, "an edit among {} files", size, _TIMES):
                for n in range(_TIMES):
                    await uses(
                        person, "edit_file", "1 place", path="a.txt", old=f"{n}", new=f"{n + 1}"
                    )
            async with trial.timing(ready, "a search of {} files", size):
                await uses(person, "search_files", "No matches", pattern=r"\d{4}-\w+")
            async with trial.timing(ready, "a listing of {} files", size):
                await uses(person, "list_files", "a.txt")


async def memories(trial):
    """By keyword, which needs no download. `memory speed` times the embedding model."""
    async with trial.stage(memory={"embedding_model": ""}) as ready:
        ready.model.respond, gateway = obedient, ready.gateway
        for size in sizes(500):
            person, texts = ready.newcomer(), fillers(size + _TIMES, trial.seed)
            await uses(person, "memory_write", "Remembered", text="Lives in Oslo")
            [(peer,)] = gateway.query("SELECT max(id) FROM peers")
            with contextlib.closing(Sqlite(gateway.home / "peergate.db")) as database:
                await database.run(write, peer, texts[_TIMES:])
            async with trial.timing(ready, "a turn that searches {} memories", size, _TIMES):
                for text in texts[-_TIMES:]:
                    await uses(person, "memory_search", text, query=text)
            async with trial.timing(ready, "a turn that adds to {} memories", size, _TIMES):
                for text in texts[:_TIMES]:
                    await uses(person, "memory_write", "Remembered", text=text)
