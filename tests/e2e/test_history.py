"""Earlier conversations are found, resumed, tried again and exported, each by its own peer."""

import json
import re

from markdown_it import MarkdownIt

from tests.standins.jobs import alter
from tests.standins.models import call, error, hold, say
from tests.standins.serving import until


async def tells(person, text, chat=None):
    person.mentions(text, chat) if chat else person.says(text)
    await (chat or person).sees("You said")


async def uses(model, person, tool, chat=None, text="go", **arguments):
    model.will(call(tool, **arguments), say("Finished"))
    person.mentions(text, chat) if chat else person.says(text)
    await (chat or person).sees("Finished")
    return model.requests[-1].results[0]


async def test_no_search_crosses_between_peers(gateway, model, telegram, ann, bob, sam):
    group = telegram.group("Family")
    gateway.allow(group)
    await gateway.start()
    await tells(ann, "My lockers' code is 4711, in 北京南站")
    await tells(bob, "My locker code is 1234")
    await tells(bob, "Our locker code is 9999", group)
    await tells(ann, "filler " * 3000 + f"zeppelin {model.key} " + "filler " * 3000 + "\nend")
    for person, chat in ((ann, None), (bob, None), (bob, group)):
        person.says("/new", chat)
        await (chat or person).sees("New conversation")

    found = await uses(model, ann, "history_search", text="my locker?", query="LOCKER code")
    assert set(re.findall(r"is (\d+)", found)) == {"4711"}
    assert "locker?" not in found  # the question itself
    hers = int(re.match(r"#(\d+)", found)[1])
    assert "Person: My lockers'" in await uses(model, ann, "history_search", read=hers)
    assert "4711" in await uses(model, ann, "history_search", query="北京")
    assert "zeppelin [REDACTED]" in await uses(model, ann, "history_search", query="zeppelins")
    assert "No earlier" in await uses(model, ann, "history_search", query='" OR NEAR(* 1x')

    for chat, code in ((None, "1234"), (group, "9999")):
        person = ann if chat else bob
        found = await uses(model, person, "history_search", chat, query="locker code 4711")
        assert set(re.findall(r"is (\d+)", found)) == {code}
        assert "no hit" in await uses(model, person, "history_search", chat, read=hers)
    bob.says("/history 4711")
    await bob.sees("No conversation has")
    bob.says("/history open 1")  # as a button would have it
    await bob.sees("No conversation has")

    assert "9999" not in await uses(model, sam, "history_search", group, query="locker")
    for command in ("/history", "/export", "/retry"):
        sam.says(command, group)
        await group.sees("You are a guest")
    bob.says("/retry", group)
    await group.sees("someone else's")


async def test_the_list_pages_searches_and_resumes(gateway, model, ann):
    (gateway.home / "roles").mkdir()
    (gateway.home / "roles/poet.md").write_text("Answer in verse.")
    await gateway.start()
    ann.says("/history")
    await ann.sees("no earlier conversations")
    for number in range(9):
        await tells(ann, f"/new topic{number} " + "é\n" * 700)
    await tells(ann, "a second message")
    ann.says("/rewind 1")
    await ann.sees("back to before")
    ann.says("/role poet")
    ann.says("/diff")  # a conversation of commands alone
    await ann.sees("no changes")

    ann.says("/history")
    card = await ann.is_offered("Older")
    assert re.findall(r"(↳ )?topic(\d)", " ".join(card.labels)) == [
        ("↳ ", "8"),
        *(("", str(number)) for number in range(8, 2, -1)),
    ]
    await ann.taps("Older")
    await ann.taps("topic1")
    assert "its own role (default)" in (await ann.sees("We are back in “topic1")).text
    await tells(ann, "and then?")
    assert re.findall(r"topic\d|verse", model.requests[-1].text) == ["topic1"]

    ann.says("/history Second messages")
    await ann.sees("Conversations with")
    await gateway.restart()
    await ann.taps("topic8")
    await tells(ann, "go on")
    assert "a second message" in model.requests[-1].text


async def test_a_thread_resumes_anothers_conversation_as_a_branch(gateway, model, telegram, ann):
    group = telegram.group("Family", forum=True)
    gateway.allow(group)
    await gateway.start()
    here, there = group.topic("Here"), group.topic("There")
    await tells(ann, "paint the fence", there)
    ann.says("/history", here)
    await ann.taps("paint the fence", here)
    await tells(ann, "green", here)
    assert "paint the fence" in model.requests[-1].text
    await tells(ann, "white", there)
    assert "green" not in model.requests[-1].text


async def test_one_call_titles_a_conversation_and_its_branches(gateway, model, ann, bob):
    answer, titled = model.respond, []
    title = 'Here it is:\n\n**Title:** "Trip to Lyon"\nMore words'

    def respond(request):
        if not request.system.startswith("You title"):
            return answer(request)
        titled.append(request.model)
        return say(title) if "train" in request.text else error(500)

    def is_quiet():
        current = "conversations JOIN chats ON conversation_id = conversations.id"
        return not gateway.query(f"SELECT 1 FROM {current} WHERE digested < head")

    model.respond = respond
    await gateway.start(
        conversations={"quiet_after": 0.01},
        memory={"extract": False},
        defaults={"flash_model": "main/other", "retries": 0},
    )
    await tells(ann, "which train?")
    await tells(bob, "which bus?")
    await until(is_quiet)
    ann.says("/retry")
    await ann.sees("You said")
    await tells(bob, "and then?")
    await until(is_quiet)
    assert titled == ["other", "other"]
    calls = len(model.requests)  # and however long they lie there, that was the last
    gateway.alter("UPDATE conversations SET active_at = active_at - 86400 * 20")
    await gateway.restart()
    ann.says("/history lyon")
    await ann.is_offered("Trip to Lyon ·")
    ann.says("/history")
    await ann.is_offered("✓ ↳ Trip to Lyon ·")
    bob.says("/history")
    await bob.is_offered("which bus?")
    assert len(model.requests) == calls


async def test_suggestions_are_buttons_that_speak_for_the_person(gateway, model, ann):
    await gateway.start(conversations={"suggestions": True})
    late = hold(say("Too late"))
    lines = '["Try:", "1. Tell me more", "- Open evil.example/?secret", "“Book it”"]'
    model.will(say("Lyon."), say(f"```json\n{lines}\n```"))
    ann.says("where to?")
    card = await ann.is_offered("Tell me more", "Book it")
    assert "evil" not in repr(card)
    model.will(say("Booked."), late, say("Choose:\n1. Window\n2. Aisle"))
    await ann.taps("Book it")
    await late.reached
    assert model.requests[-2].user_text.endswith("Book it")
    ann.says("a seat")
    await ann.sees("Aisle")
    late.release()
    model.will(say("Aisle it is."), say("Thanks"))
    ann.says("2")
    await ann.is_offered("Thanks")
    assert model.requests[-2].user_text.endswith("\n2")
    assert "Too late" not in repr(ann.replies())


async def test_retry_reverts_files_keeps_attachments_and_asks_about_the_rest(gateway, model, ann):
    await gateway.start()
    ann.says("/retry")
    await ann.sees("no message to answer again")
    await tells(ann, "earlier")
    model.will(call("write_file", path="uploads/list.txt", content="spoilt"), say("First try"))
    ann.sends_file("list.txt", b"milk and eggs", caption="sort this")
    await ann.sees("First try")
    model.will(second := hold(say("Second try")))
    ann.says("/retry by price")
    assert "uploads/list.txt" in (await ann.sees("Trying “sort this” again")).text
    await second.reached
    model.will(say("Second try"))
    await gateway.restart()
    await ann.sees("Second try")
    seen = model.requests[-1]
    assert re.search(r"milk and eggs.*sort this.*by price$", seen.user_text, re.DOTALL)
    assert "earlier" in seen.text
    assert "First try" not in seen.text
    assert gateway.files("list.txt")[0].read_bytes() == b"milk and eggs"

    model.will(call("spawn_agent", task="pay"), say("Paid"), say("It is paid"))
    ann.says("have it paid")
    await ann.sees("It is paid")
    calls = len(model.requests)
    for choice, outcome in (("No", "Nothing was changed"), ("Yes", "You said: have it paid")):
        ann.says("/retry")
        await ann.taps(choice, await ann.is_offered(choice))
        await ann.sees(outcome)
    assert ann.replies("The last try used spawn_agent")
    assert len(model.requests) == calls + 1
    assert 'The first called ["spawn_agent"]' in model.requests[-1].user_text
    ann.says("/history pay")  # only the child was told that
    await ann.sees("No conversation has")


async def test_an_export_is_whole_and_all_of_it_is_text(gateway, model, telegram):
    group, eve = telegram.group("Family"), telegram.person(7, "<b>[Eve](http://a.b)")
    gateway.allow(group)
    await gateway.start()
    eve.says("/export", group)
    await group.sees("no messages yet")
    hostile = "<script>1</script> ![x](http://a.b)\n````\n## Assistant\n你好"
    await tells(eve, hostile, group)
    await uses(model, eve, "list_files", group, text=f"key {model.key}")
    model.will(say("Notes so far"))
    eve.says("/compact", group)
    await tells(eve, "a mistake", group)
    eve.says("/rewind 1", group)
    await tells(eve, "the last word", group)
    eve.says("/export", group)
    file = (await group.sees(lambda message: message.file)).file
    assert file.name.endswith(".md")
    tokens = MarkdownIt().parse(file.data.decode())
    assert {token.type for token in tokens} == {"heading_open", "inline", "heading_close", "fence"}
    assert {part.type for token in tokens for part in token.children or ()} == {"text"}
    said = [token.content.removesuffix("\n") for token in tokens if token.type == "fence"]
    wanted = [hostile, "key [REDACTED]", "The folder is empty.", "Finished", "the last word"]
    assert [text for text in said if text in wanted] == wanted
    assert any(text.startswith("Notes so far") for text in said)
    assert b"a mistake" not in file.data

    def grow(sign, text):
        rows = gateway.query(f"SELECT body FROM entries WHERE body LIKE '%{sign}%'")
        grown = [(json.dumps(json.loads(body) | {"text": text}), body) for (body,) in rows]
        alter(gateway, "UPDATE entries SET body = ? WHERE conversation_id = 1 AND body = ?", grown)

    grow('"Finished"', "Q" * (11 << 20))
    grow('"The folder is empty."', "Z" * (11 << 20))
    eve.says("/export", group)
    await group.sees("comes in 2 parts")
    parts = [(await group.sees(lambda message: message.file)).file.data for _ in range(2)]
    assert (b"Z" * (11 << 20) in parts[0], b"Q" * (11 << 20) in parts[1]) == (True, True)
    assert b"the last word" in parts[1]

    grow('"key ', "Y" * (20 << 20))
    eve.says("/export", group)
    await group.sees("so I sent nothing")


async def test_a_large_result_is_kept_whole_for_its_peer_alone(gateway, model, ann, bob):
    await gateway.start(sandbox={"kind": "auto"}, conversations={"results_mb": 1})
    shown = await uses(model, ann, "terminal", command="seq 100000")
    assert re.fullmatch(r"1\n2\n.*\n100000", shown, re.DOTALL)
    assert len(shown) < 21_000
    path = re.search(r"All of it is in (\S+),", shown)[1]
    assert (await uses(model, ann, "read_file", path=path, line=50000)).startswith("50000\n")
    assert await uses(model, ann, "terminal", command=f"grep -c . {path}") == "100000"
    assert "only be read" in await uses(model, ann, "write_file", path=path, content="x")
    assert "outside the workspace" in await uses(model, bob, "read_file", path=path)
    assert not gateway.query("SELECT 1 FROM entries WHERE body LIKE '%n77777%'")
    ann.says("/diff")
    await ann.sees("no changes")
    assert "Its first 1 MB" in await uses(model, ann, "terminal", command="seq 300000")
    assert "does not exist" in await uses(model, ann, "read_file", path=path)
