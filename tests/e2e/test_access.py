"""Who gets in, and how."""

import re

from tests.standins.models import call, hold, say
from tests.standins.serving import until


def codes(text):
    return re.findall(r"/pair (\S+)", text)


async def test_the_first_start_prints_a_code_that_makes_one_owner(gateway, model, ann, sam):
    gateway.use_variables()
    await gateway.start()
    await gateway.restart()
    older, code = codes(gateway.output)
    ann.says("hello")
    await ann.sees("This bot is private. Your id is 7")
    ann.says(f"/pair {code.lower().replace('-', ' ')} ")
    await ann.sees("You are now an owner")
    for spent in (code, older):
        sam.says(f"/pair {spent}")
        await sam.sees("wrong, used or expired")
    await gateway.restart()
    ann.says("hello")
    await ann.sees("You said: hello")
    assert len(codes(gateway.output)) == 2
    assert not (gateway.home / "config.toml").exists()
    assert len(model.requests) == 1


async def test_a_code_cannot_be_guessed_by_retrying(gateway, sam, telegram):
    [code] = codes((await gateway.cli("pair", "code")).stdout)
    await gateway.start()
    for number in range(30):
        sam.says(f"/pair GUESS-{number}")
    await sam.sees("Too many tries")
    await gateway.restart()
    sam.says(f"/pair {code}")
    (kim := telegram.person(60, "Kim")).says(f"/pair {code}")
    await kim.sees("You are in")
    kim.says("/whoami")
    await kim.sees("Rights: member")
    assert len(sam.replies()) == 6


async def test_a_stranger_hears_once_and_an_owner_admits_them(gateway, model, olga, sam):
    await gateway.start()
    olga.says("/start")
    for text in ("hello", "/status", "anyone?"):
        sam.says(text)
    sam.sends_file("a.txt", b"x")
    await sam.sees("Your id is 99")
    card = await olga.is_offered("Approve", "Deny")
    assert card.styled("code")[:2] == ["Sam", "99"]
    await gateway.restart()
    assert not model.requests
    assert not gateway.files()
    assert len(sam.replies()) == len(olga.replies("Sam")) == 1

    await olga.taps("Approve")
    await sam.sees("You are in")
    await olga.sees("✓ Admitted")
    sam.says("thanks")
    await sam.sees("You said: thanks")
    assert "anyone?" not in model.requests[0].text


async def test_an_id_that_is_added_to_allow_waits_no_longer(gateway, olga, sam):
    await gateway.start()
    olga.says("/start")
    sam.says("hello")
    card = await olga.is_offered("Approve", "Deny")
    gateway.allow(sam)
    assert await gateway.reload()
    await olga.sees("Admitted")
    assert not card.labels
    assert not gateway.query("SELECT 1 FROM admissions")


async def test_a_denied_stranger_is_not_heard_from_again(gateway, olga, sam):
    await gateway.start()
    olga.says("/start")
    sam.says("hello")
    olga.says("/deny", reply_to=await olga.is_offered("Deny"))
    await olga.sees("✗ Denied")
    sam.says("hello?")
    olga.says("hello")
    await olga.sees("You said: hello")
    assert len(sam.replies()) == len(olga.replies("Sam")) == 1


async def test_strangers_cannot_flood_the_owners(gateway, telegram, olga):
    await gateway.start()
    olga.says("/start")
    crowd = [telegram.person(number, f"Spam {number}") for number in range(100, 200)]
    for stranger in crowd:
        stranger.says("buy now")
    olga.says("hello")
    await olga.sees("You said: hello")
    await gateway.delivered()
    assert len(olga.replies("wants to use")) == 5
    assert sum(len(stranger.replies()) for stranger in crowd) == 30
    assert (await gateway.cli("pair")).stdout.count("pending") == 100


async def test_a_new_group_is_admitted_in_the_same_way(gateway, model, telegram, olga, ann):
    club = telegram.group("Chess club")
    await gateway.start()
    olga.says("/start")
    ann.adds_bot(club)
    ann.says("@peergate_bot hello", chat=club)
    await club.sees(f"Its id is {club.id}")
    await olga.sees("The group Chess club")
    await olga.taps("Approve")
    await club.sees("This group is admitted")
    assert not model.requests
    ann.says("@peergate_bot hello", chat=club)
    await club.sees("You said: hello")


async def test_the_pair_command_lists_admits_and_revokes_at_once(gateway, model, olga, sam):
    model.will(gate := hold(call("write_file", path="a.txt", content="x")), say("Written"))
    await gateway.start()
    olga.says("/start")
    sam.says("hello")
    card = await olga.is_offered("Approve")
    listed = [line.split() for line in (await gateway.cli("pair")).stdout.splitlines()]
    assert ["telegram:99", "pending", "pairing", "Sam"] in listed
    assert ["telegram:1", "owner", "config", "Olga"] in listed

    assert (await gateway.cli("pair", "admit", "99")).status == 0
    await sam.sees("You are in")
    await until(lambda: not card.buttons)
    sam.says("write")
    await gate.reached
    assert (await gateway.cli("pair", "revoke", "telegram:99")).stdout == "Revoked telegram:99.\n"
    gate.release()
    sam.says("hello again")
    await sam.sees("This bot is private")
    await sam.sees("This bot is private")
    assert not gateway.files()
    assert len(model.requests) == 1

    for who, cause in {
        "7": "configuration admits",
        "55": "not paired",
        "x:1": "CHANNEL:ID",
    }.items():
        status, _, told = await gateway.cli("pair", "revoke", who)
        assert status == 1
        assert cause in told


async def test_a_turn_does_not_resume_for_someone_who_lost_access(gateway, model, ann):
    model.will(gate := hold(say("Secret")))
    await gateway.start()
    ann.says("hello")
    await gate.reached
    await gateway.restart(channels={"telegram": {"allow": []}})
    await ann.sees("you no longer have access")
    assert len(model.requests) == 1


async def test_a_star_admits_everyone_as_a_member(gateway, bob, sam):
    await gateway.start(channels={"telegram": {"allow": "*"}})
    sam.says("/whoami")
    await sam.sees("Id: telegram:99\nRights: member")
    assert (await gateway.cli("pair", "deny", "99")).status == 0
    sam.says("hello")
    bob.says("hello")
    await bob.sees("You said: hello")
    assert len(sam.replies()) == 1


async def test_a_denied_person_is_no_guest_and_an_old_code_makes_no_owner(
    gateway, model, telegram, ann, sam
):
    gateway.allow(family := telegram.group("Family"))
    await gateway.start(channels={"telegram": {"owners": []}})
    await gateway.cli("pair", "deny", "99")
    await gateway.restart(channels={"telegram": {"owners": ["1"]}})
    sam.says(*codes(gateway.output))
    ann.says("KX7PQ-4M2ZT")
    await ann.sees("You said: KX7PQ-4M2ZT")
    await sam.sees("wrong, used or expired")
    sam.mentions("hello", family)
    ann.mentions("hi", family)
    await family.sees("You said: hi")
    assert len(family.replies()) == len(model.requests) - 1 == 1


async def test_a_bare_approve_never_admits_a_stranger(gateway, model, olga, sam):
    model.will(call("list_files"), say("Listed"))
    await gateway.start(defaults={"approval": "manual"})
    olga.says("list")
    card = await olga.is_offered("Approve")
    sam.says("hello")
    await olga.sees("wants to use")
    olga.says("/approve")
    await olga.sees("Listed")
    for replied_to in (card, None):
        olga.says("/approve", reply_to=replied_to)
        await olga.sees("Which one?")
    assert len(sam.replies()) == 1
