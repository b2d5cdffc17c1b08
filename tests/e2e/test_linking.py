"""One person on several platforms."""

import pytest

from tests.standins.models import call, hold, say
from tests.standins.serving import until
from tests.standins.telegram import Telegram


@pytest.fixture
async def work(gateway):
    """A second channel."""
    async with Telegram() as platform:
        gateway.add(platform, "work")
        yield platform
    assert not platform.unexpected_refusals


async def code_from(person):
    person.says("/link")
    return (await person.sees("other account")).code[0]


async def links(first, second):
    second.says(await code_from(first))
    await first.taps("Approve")
    await second.sees("You are now")


async def test_a_second_account_becomes_the_person_and_later_gets_its_own_back(
    gateway, model, work, olga, tmp_path
):
    second = work.person(7, "Olga at work")
    model.will(call("write_file", path="home.txt", content="x"), say("Saved"))
    model.will(call("write_file", path="work.txt", content="x"), say("Saved"))
    await gateway.start()
    for person, text in ((olga, "at home"), (second, "at work")):
        person.says(text)
        await person.sees("Saved")
    before = model.requests[-1]
    olga.says("/model other")

    second.says(f"/link {await code_from(olga)}")
    await second.sees("Confirm on telegram")
    card = await olga.is_offered("Approve")
    assert card.code[:2] == ["Olga at work", "work:7"]
    second.says("/whoami")
    await second.sees("Rights: member")
    await gateway.restart()
    await olga.taps("Approve")
    await second.sees("You are now Olga here too")
    second.says("/whoami")
    await second.sees("Rights: owner")
    model.will(call("list_files"), gate := hold(say("Never")))
    second.says("my files?")
    await gate.reached
    assert (model.requests[-1].model, model.requests[-1].results) == (
        "other",
        ["home.txt (1 bytes)"],
    )
    assert "at work" not in model.requests[-1].text

    second.says("/unlink")
    await second.sees("as it was before")
    await until(lambda: gate.abandoned)
    model.will(call("list_files"))
    second.says("and now?")
    await second.sees("You said: and now?")
    assert (model.requests[-1].model, model.requests[-1].results) == (
        "chat",
        ["work.txt (1 bytes)"],
    )
    assert model.requests[-1].extends(before)
    assert "my files?" not in model.requests[-1].text
    second.says("/whoami")
    await second.sees("Rights: member")


async def test_a_stranger_with_a_code_needs_the_confirmation(gateway, model, telegram, work, ann):
    gateway.allow(family := telegram.group("Family"))
    thief = work.person(99, "Sam")
    await gateway.start()
    ann.says("/link", chat=family)
    await family.sees("in a private chat")
    code = await code_from(ann)
    thief.says(f"/pair {code}")
    await thief.sees("wrong, used or expired")
    thief.says(f"/link {code}")
    await ann.is_offered("Approve")
    ann.says("/approve")
    await ann.sees("Which one?")
    await ann.taps("Deny")
    await thief.sees("was not confirmed")
    thief.says(f"/link {code}")
    await thief.sees("wrong, used or expired")
    thief.says("/unlink")
    await thief.sees("is not linked")
    assert not model.requests


async def test_a_linked_account_has_the_firsts_rights_for_as_long_as_the_first_does(
    gateway, model, work, ann, bob, tmp_path
):
    (tmp_path / "shared").mkdir()
    shared = {"name": "shared", "path": str(tmp_path / "shared"), "allow": ["telegram:7"]}
    second, third = work.person(99, "Ann at work"), work.person(98, "Ann again")
    await gateway.start(workspaces=[shared])
    await links(ann, second)
    await links(second, third)
    third.says("/workspace shared")
    await third.sees("Workspace: shared")
    second.says(f"/link {await code_from(bob)}")
    await second.sees("work:99 is part of another link")

    work.expect_refusal("chat not found")  # its owner has never opened it
    await gateway.restart(channels={"telegram": {"allow": []}})
    second.says("hello")
    await second.sees("This bot is private")
    ann.says("/unlink")
    await ann.sees("Unlinked: work:9")
    await third.sees("as it was before")
    assert not model.requests


async def test_the_operator_sees_a_link_and_revoking_it_stops_what_was_on_its_way(
    gateway, model, work, ann
):
    boss, second = work.person(1, "Boss"), work.person(99, "Ann at work")
    await gateway.start()
    boss.says(await code_from(ann))
    await boss.sees("work:1 is an owner")
    second.says("hello")
    knock = await boss.is_offered("Deny")
    await links(ann, second)
    await until(lambda: not knock.buttons)
    listed = [line.split() for line in (await gateway.cli("pair")).stdout.splitlines()]
    assert [row for row in listed if row[0] == "work:99"] == [
        ["work:99", "as", "telegram:7", "link", "Ann", "at", "work"]
    ]

    outage = work.fail(429, times=10**6)
    second.says("my secret")
    await until(lambda: outage.hits)
    assert "the link of work:99" in (await gateway.cli("pair", "revoke", "work:99")).stdout
    outage.end()
    await second.sees("as it was before")
    assert not second.replies("secret")
