"""The web chat in Chromium."""

import json

import pytest
from playwright.async_api import expect

from channels.web.transcript import PAGE, Entry, Transcript
from tests.e2e.test_cards import ANSWERS, TRIP
from tests.standins.browser import PHONE, browser  # noqa: F401
from tests.standins.media import picture
from tests.standins.models import call, hold, say
from tests.standins.webchat import Tab, link_for, link_in, notes_of

# ruff: noqa: F811

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
DOWN = ("net::ERR_", "status of 503")  # which socket error a kill gives depends on its moment


@pytest.fixture(autouse=True)
def web(gateway):
    gateway.configure(channels={"web": {"allow": ["Ann"]}})


async def test_the_operator_chats_by_a_link_that_works_once(gateway, model, browser):
    growing = hold(say(["The **first** half, ", "and the rest."]), after_chunks=1)
    endless = hold(say(["On and on ", "and on"]), after_chunks=1)
    links = "[run](javascript:alert(1)) [page](data:text/html,x) ![far](https://example.com/a.png)"
    model.will(growing, endless, say(f"{HOSTILE} {links}\n\n| a |\n|---|\n| <b>cell |\n\n- x\n- y"))
    link = link_in((await gateway.cli("login", "web")).stdout)  # before it has ever run
    await gateway.start()
    me = Tab(page := await browser.open(link))

    await me.box.fill("你好")
    assert "#" not in page.url
    await me.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await me.box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    await me.box.press("Shift+Enter")
    await page.keyboard.type("go")
    await me.box.press("Enter")
    await expect(me.log.locator(".growing strong")).to_have_text("first")
    growing.release()
    await expect(me.log.locator(".body")).to_have_text(["The first half, and the rest."])
    assert "你好\ngo" in model.requests[0].user_text

    await me.says("go on")
    await me.sees("On and on")
    await me.presses("Stop")
    await me.sees("Stopped")
    await expect(page.get_by_role("button", name="Stop")).to_be_hidden()

    await me.says(HOSTILE)
    await expect(me.log.locator("td")).to_have_text("<b>cell")
    await expect(me.messages.filter(has_text=HOSTILE)).to_have_count(2)
    await expect(me.log.get_by_role("listitem")).to_have_text(["• x", "• y"])
    assert await me.log.locator("script, b, img:not(.logo)").count() == 0
    addresses = await me.log.locator("a").evaluate_all("links => links.map(a => a.href)")
    assert addresses == ["https://example.com/a.png"]

    await me.box.fill("/mod")
    await expect(page.get_by_role("option")).to_contain_text(["Choose the model"])
    await me.box.press("Tab")
    await expect(page.get_by_role("option")).to_have_text(["main/chat", "main/other"])
    for key in ("ArrowUp", "Enter"):
        await me.box.press(key)
    await expect(me.log.locator(".body").last).to_contain_text("main/other")
    await me.says("/whoami")
    await me.sees("owner")

    with notes_of(gateway) as notes:  # as another process would
        for number in range(PAGE):
            await Transcript(notes).add("operator", Entry(str(number), text=".", mine=True))
    await expect(me.messages).to_have_count(PAGE + 10)
    await page.reload()
    await expect(me.messages).to_have_count(PAGE)
    await me.presses("Show earlier messages")
    await me.sees("The first half")

    browser.expect_error("status of 410", "status of 401")
    late = await browser.open(link, locale="zh-CN")
    await expect(late.get_by_role("alert")).to_have_text("此链接已被使用或已过期。")
    await me.presses("Sign out")
    await page.get_by_role("dialog").get_by_role("button", name="Sign out").click()
    await expect(page.get_by_role("heading")).to_have_text("Sign in to chat")
    assert "peergate login web" in gateway.output
    assert "/#" not in gateway.output
    assert "/pair" not in gateway.output


async def test_a_form_an_approval_and_files_survive_a_kill(gateway, model, browser):
    page_of_hers = f"<html>{HOSTILE}</html>".encode()
    model.will(TRIP, say("Booked"), call("send_file", path="uploads/行程.html"), say("Here it is"))
    await gateway.start(defaults={"approval": "manual"})
    ann = Tab(page := await browser.open(await link_for(gateway, "Ann"), **PHONE))
    await ann.says("plan a trip")
    await page.get_by_label("City").fill("Lyon")
    await page.get_by_label("Notes").fill("window seat\nno nuts")
    await page.get_by_label("Business").check()
    await page.reload()
    await expect(page.get_by_label("City")).to_have_value("Lyon")

    browser.expect_error(*DOWN)
    await gateway.delivered()
    gateway.kill()
    await expect(page.get_by_role("status")).to_have_text("Reconnecting…")
    await expect(page.get_by_label("Day")).to_have_value("2027-03-01")
    await page.get_by_label("Day").fill("2027-04-14")
    for label in ("Wi-Fi", "Lounge", "Yes"):
        await page.get_by_label(label, exact=True).check()
    await ann.presses("Submit")
    await gateway.start()
    await ann.sees("Booked")
    assert json.loads(model.requests[1].results[0]) == ANSWERS

    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    await page.route("**/api/say", lose_the_answer, times=1)
    await ann.attaches("行程.html", page_of_hers)
    await ann.attaches("red.png", picture("red"))
    await ann.says("send it back")
    await ann.sees("send_file")
    await gateway.restart()

    other = Tab(await page.context.new_page())
    await other.page.goto(page.url)
    await other.presses("Approve")
    await other.sees("Here it is")
    await expect(other.log.get_by_alt_text("red.png")).to_have_js_property("naturalWidth", 32)
    async with other.page.expect_download() as started:
        await other.log.locator(".answer a.file").click()
    download = await started.value
    assert download.suggested_filename == "行程.html"
    assert (await download.path()).read_bytes() == page_of_hers
    await ann.sees("Here it is")
    assert "Lyon" not in await page.evaluate("JSON.stringify(sessionStorage)")
    assert await ann.messages.all_text_contents() == await other.messages.all_text_contents()
    await expect(ann.messages.filter(has_text="send it back")).to_have_count(1)
    assert len(model.requests) == 4
    assert await page.evaluate("document.documentElement.scrollWidth") == 390

    await other.says("/forget")
    await other.presses("2. Erase everything")
    await ann.sees("Erased")
    await expect(ann.log).not_to_contain_text("Lyon")
    kept = b"".join(path.read_bytes() for path in gateway.home.rglob("*") if path.is_file())
    assert not [trace for trace in (b"Lyon", b"onerror", b"red.png") if trace in kept]
