"""The console, in a real browser."""

import re
from pathlib import Path

import pytest
import segno
from playwright.async_api import expect

from gateway import console
from tests.standins.admin import Admin
from tests.standins.browser import PHONE, browser  # noqa: F401
from tests.standins.jobs import alter, asks, obedient
from tests.standins.models import call, error, hold, say
from tests.standins.serving import until
from tests.standins.slack import Slack
from tests.standins.wechat import WeChat
from tests.standins.wechat.scanning import DIGITS
from tests.standins.workflows import Caller, asked, route, step

STATIC = Path(console.__file__).with_name("static")
HOSTILE = "<img src=x onerror=alert(1)>{id}"


@pytest.fixture
def admin(gateway):
    return Admin(gateway)


@pytest.fixture
def enter(browser, admin):  # noqa: F811
    async def signed_in(**options):
        page = await browser.open(await admin.link(), **options)
        await page.wait_for_selector(".frame")
        return page

    signed_in.browser = browser
    return signed_in


async def go(page, name):
    await page.locator(".menu").get_by_role("link", name=name).click()
    await expect(page.locator("h1")).to_have_text(name)


async def press(page, label, *in_dialogs, row=None):
    scope = page.get_by_role("row").filter(has_text=row) if row else page
    await scope.get_by_role("button", name=label, exact=True).click()
    for each in in_dialogs:
        await page.get_by_role("dialog").get_by_role("button", name=each, exact=True).click()


async def shows(page, *texts, within="main"):
    for text in texts:
        await page.locator(within).filter(has_text=text).wait_for()


async def test_a_link_signs_in_once_and_the_console_fits_a_phone(gateway, admin, enter):
    await gateway.start()
    enter.browser.expect_error("status of 401", "status of 404")
    link = await admin.link()
    page = await enter.browser.open(link, **PHONE, color_scheme="dark")
    await shows(page, "Connected", "No turns yet")
    assert "code" not in page.url
    thief = await enter.browser.open(link, locale="zh-CN")
    await shows(thief, "这个链接已被使用", "peergate console")

    background = page.locator("body")
    await expect(background).to_have_css("background-color", "rgb(15, 18, 20)")
    for label in ("Menu", "Switch theme", "中文"):
        await press(page, label)
    await page.reload()
    await shows(page, "已连接")
    await expect(background).to_have_css("background-color", "rgb(246, 247, 248)")
    assert await page.evaluate("document.documentElement.scrollWidth") == 390
    for address, text in [("turns/99", "no turn 99"), ("../../x", "这里没有内容")]:
        await page.goto(f"{admin.origin}/#/{address}")
        await shows(page, text)
    for path in ("/static/%2e%2e/site.py", "/static/console", "/site.py"):
        assert (await gateway.get(path)).status == 404

    await press(page, "菜单")
    await press(page, "退出登录")
    await shows(page, "登录 Peergate")
    await page.reload()
    await shows(page, "登录 Peergate")
    await page.goto(await admin.link())  # in the same tab, where only the fragment changes
    await shows(page, "已连接")
    await admin.delete("/sessions")
    await page.locator("a.figure").first.click()
    await shows(page, "登录已失效")


async def test_a_stranger_is_admitted_approved_traced_and_read(
    gateway, model, telegram, admin, enter, olga
):
    model.will(call("write_file", path="a.txt", content=f"secret {HOSTILE}"), say("secret reply"))
    price = {"main/chat": {"input": 1000, "output": 1000}}
    await gateway.start(defaults={"approval": "manual"}, models=price)
    olga.says("/help")  # or the bot may not tell her of strangers
    await olga.sees()
    eve = telegram.person(99, HOSTILE)
    eve.says("let me in")
    telegram.person(98, "Mallory").says("and me")
    await until(lambda: len(gateway.query("SELECT 1 FROM admissions")) == 2)
    page = await enter()
    await go(page, "Pairing")
    await press(page, "Deny", "Deny", row="Mallory")
    await shows(page, "Mallory is denied", within=".toasts")
    await page.get_by_role("row").filter(has_text="Mallory").get_by_text("Denied").wait_for()
    await page.get_by_role("row").filter(has_text=HOSTILE).get_by_text("Admit").focus()
    for key in ("Enter", "Tab", "Tab", "Tab", "Enter"):  # past the owner's box and Cancel
        await page.keyboard.press(key)
    await shows(page, f"{HOSTILE} is admitted", within=".toasts")

    await go(page, "Approvals")
    await shows(page, "Nothing waits")
    eve.says("secret wish")
    await shows(page, "write_file")  # with no reload
    assert "secret" not in await page.content()
    await press(page, "Review", "Open and log")
    await shows(page, f"secret {HOSTILE}", within="dialog")
    await press(page, "Approve")
    await eve.sees("secret reply")
    assert gateway.files("a.txt")
    await gateway.delivered()

    await go(page, "Turns")
    await page.get_by_role("link", name=re.compile(r"Turn \d")).click()
    steps = ["Message", "Model call", "Wait for approval", "write_file", "Model call", "Delivery"]
    await expect(page.locator(".step")).to_contain_text(steps)
    await press(page, "Read the conversation", "Cancel")
    assert "secret" not in await page.content()
    assert "open_conversation" not in str(await admin.items("/audit"))
    await press(page, "Read the conversation", "Open and log")
    await shows(page, "secret wish", "secret reply", HOSTILE, within="dialog")
    await page.keyboard.press("Escape")
    await expect(page.locator("body")).not_to_contain_text("secret")
    await go(page, "Audit log")
    await shows(page, "Opened a conversation", "Opened a card", "Admitted")

    await go(page, "Usage")
    await shows(page, f"${(await admin.get('/usage'))['total']['dollars']:,.2f}", HOSTILE)
    await page.get_by_role("link", name="7 days").click()
    await expect(page.locator(".column")).to_have_count(7)
    await expect(page.locator(".column > i")).to_have_count(1)

    alter(gateway, "INSERT INTO peers (person_id) VALUES (?)", [(n,) for n in range(500, 560)])
    await go(page, "Peers")
    await expect(page.locator("tbody tr")).to_have_count(50)
    await page.get_by_role("link", name="Next page").click()
    await shows(page, HOSTILE)
    await page.get_by_role("searchbox").fill("<img")
    await expect(page.locator("tbody tr")).to_have_count(1)
    await page.get_by_role("link", name=HOSTILE).click()
    await expect(page.locator("h1")).to_have_text(HOSTILE)
    await shows(page, "Member", "Current")
    assert not await page.locator("main img").count()

    await go(page, "Pairing")
    await press(page, "Revoke", "Revoke", row=HOSTILE)
    await expect(page.locator("main")).not_to_contain_text(HOSTILE)
    await press(page, "New pairing code", "Make the code")
    (ida := telegram.person(97, "Ida")).says(await page.locator(".secret").inner_text())
    await ida.sees()
    ida.says("hello")
    await ida.sees("You said: hello")


async def test_schedules_dead_letters_workflows_and_roles(gateway, model, telegram, enter, ann):
    Caller(gateway)
    model.respond = obedient
    (roles := gateway.home / "roles").mkdir()
    (roles / "tutor.md").write_text(f"---\ntools: [read_file]\n---\n{HOSTILE}")
    (roles / "broken.md").write_text("---\ntols: []\n---\nHello")
    flow = {"trigger": route("/sum"), "steps": [step("sum", "Sum {{payload.id}}")]}
    await gateway.start(workflows={"sums": flow}, defaults={"retries": 0, "approval": "manual"})
    asks(ann, prompt="Water the ferns", cron="0 9 * * *", timezone="Europe/Paris")
    await ann.taps("Approve")
    await ann.sees("Result: ")
    await gateway.delivered()
    telegram.fail(403, description=f"blocked {HOSTILE}")
    ann.says("one")
    await until(lambda: "undeliverable" in gateway.output)
    page = await enter()

    await go(page, "Dead letters")
    await shows(page, f"blocked {HOSTILE}")
    await press(page, "Read", "Open and log")
    await shows(page, "You said: one", within="dialog")
    await press(page, "Close")
    await press(page, "Send again")
    await ann.sees("You said: one")
    await shows(page, "No dead letters")
    telegram.fail(403, description="blocked once more")
    ann.says("all")
    await press(page, "Send all again", "Send all again")
    await ann.sees("You said: all")
    await shows(page, "No dead letters")
    telegram.fail(403, description="blocked again")
    ann.says("two")
    await press(page, "Delete", "Delete")
    await shows(page, "No dead letters")
    assert not gateway.query("SELECT 1 FROM outbox")

    await go(page, "Schedules")
    await press(page, "Prompt", "Open and log")
    await shows(page, "Water the ferns", within="dialog")
    await press(page, "Close")
    await page.get_by_role("button", name="Pause").press("Enter")
    await expect(page.get_by_role("button", name="Resume")).to_be_focused()
    assert gateway.query("SELECT paused FROM schedules") == [("asked",)]
    await page.keyboard.press("Enter")
    await shows(page, "Active")
    await press(page, "Delete", "Delete")
    await shows(page, "Nothing is scheduled")

    model.will(error(400), say(HOSTILE))
    await go(page, "Workflows")
    await press(page, "Run now")
    await page.get_by_label("Payload").fill("{broken")
    await page.get_by_role("dialog").get_by_role("button", name="Run").click()
    await shows(page, "is not JSON", within="dialog")
    await page.get_by_label("Payload").fill('{"id": 12345678901234567891}')
    await page.get_by_role("dialog").get_by_role("button", name="Run").click()
    await press(page, "Try again")
    await shows(page, "Done", within="table")
    await press(page, "Result")
    await shows(page, HOSTILE, "audit log", within="dialog")
    await page.keyboard.press("Escape")
    assert "Sum 12345678901234567891" in asked(model.requests[-1])

    model.will(gate := hold(say("never")))
    await press(page, "Run now")
    await page.get_by_label("Payload").fill('{"id": 2}')
    await page.get_by_role("dialog").get_by_role("button", name="Run").click()
    await gate.reached
    await press(page, "Stop", "Stop")
    await until(lambda: gate.abandoned)

    model.will(call("write_file", path="a.txt", content="x"))
    ann.says("write it")
    await ann.is_offered("Approve")
    await go(page, "Approvals")
    await press(page, "Review", "Open and log")
    await page.get_by_label("a reason").fill("Not today")
    await press(page, "Deny")
    await ann.sees("Not today")
    assert not gateway.files("a.txt")

    await go(page, "Roles")
    await shows(page, "Cannot be used", "tols", "read_file")
    await press(page, "Details")
    await shows(page, HOSTILE, within="dialog")
    await press(page, "Close")

    telegram.person(1, "Olga").says("/help")  # or the bot may not tell her of the mistake
    with (gateway.home / "config.toml").open("a") as file:
        file.write("\n[defalts]\n")
    await go(page, "Overview")
    await shows(page, "has a mistake", "defalts", "Configuration · invalid")

    enter.browser.expect_error("net::ERR_")
    await shows(page, "Live")
    gateway.kill()
    await shows(page, "Reconnecting", "may be out of date", "Latest turns")


async def test_wechat_is_signed_in_by_its_qr_code_and_the_web_chat_by_a_link(gateway, enter):
    async with WeChat() as wechat:
        wechat.scanning.script = ["wait"] * 1000
        await gateway.start(channels={"wechat": wechat.settings(), "web": {}})
        page = await enter()
        await shows(page, "Signed out")
        await press(page, "Sign in", row="WeChat")
        drawn = await page.get_by_role("img", name="QR code").locator("path").get_attribute("d")
        squares = {(int(x), int(y)) for x, y in re.findall(r"M(\d+) (\d+)", drawn)}
        rows = enumerate(segno.make_qr(f"{wechat.url}/q/1").matrix)
        assert squares == {(x, y) for y, row in rows for x, dark in enumerate(row) if dark}
        wechat.scanning.script = ["need_verifycode"]
        await page.get_by_label("The digits").fill("0000")
        await page.keyboard.press("Enter")
        await shows(page, "were not the digits", within="dialog")
        await page.get_by_label("The digits").fill(DIGITS)
        await page.keyboard.press("Enter")
        await shows(page, "wechat is signed in", within=".toasts")
        (owner := wechat.person(1, "Olga")).says("hello")
        await owner.sees("You said: hello")
        await page.get_by_role("row").filter(has_text="wechat").get_by_text("Connected").wait_for()
        await press(page, "Sign in", row="Web chat")
        link = page.get_by_role("link", name="Open the link")
        await expect(link).to_have_attribute("href", re.compile(f"{gateway.listen}/chat/web/#."))
        await enter.browser.close()
        gateway.kill()


async def test_missing_names_are_asked_for_and_a_long_conversation_is_read_on(
    gateway, telegram, admin, enter, ann
):
    async with Slack() as slack:
        gateway.add(slack)
        gateway.allow(club := telegram.group("Chess club"))
        sue, _, _ = slack.person(7, "Sue"), slack.person(8, "Silent"), slack.person(1, "Otto")
        await gateway.start()
        ann.says("/help", chat=club)
        sue.says("hello")
        await sue.sees("You said: hello")
        await until(lambda: len(gateway.query("SELECT 1 FROM peers")) == 2)
        await admin.post("/pairing/admit", who=f"slack:{slack.person(9, 'Dora').id}")
        assert "Ann" in {row["name"] for row in await admin.items("/pairing")}
        assert not telegram.called("getChat")
        page = await enter()
        await until(lambda: gateway.query("SELECT 1 FROM notes WHERE value = 'Sue'"))
        await until(lambda: gateway.query("SELECT 1 FROM notes WHERE value = 'Dora'"))
        await go(page, "Pairing")
        await shows(page, "Ann", "Chess club", "Sue", "Silent", "Otto", "Dora", "telegram:8")
        await go(page, "Peers")
        await shows(page, "Chess club", "Sue")
        for name in ("Chess club", "Sue"):
            assert [row["name"] for row in await admin.items("/peers", search=name[1:])] == [name]

        for number in range(26):
            ann.says(f"line {number}.")
            await ann.sees(f"You said: line {number}.")
        await page.get_by_role("link", name="Ann").click()
        await press(page, "Read", "Open and log", "Read on")
        await expect(page.locator(".said")).to_have_count(52)
        await expect(page.locator(".said").nth(50)).to_be_focused()
        await expect(page.get_by_role("button", name="Read on")).to_be_hidden()
        await enter.browser.close()
        await gateway.delivered()
        gateway.kill()


def test_both_languages_have_every_word_and_no_script_parses_markup():
    def words(language):
        text = (STATIC / f"console/words/{language}.js").read_text(encoding="utf-8")
        pairs = re.findall(r'^  "(.+?)": "(.*)",$', text, re.MULTILINE)
        return {key: set(re.findall(r"\{\w+\}", value)) for key, value in pairs}

    assert words("en") == words("zh")
    code = "".join(path.read_text(encoding="utf-8") for path in STATIC.glob("console/**/*.js"))
    assert not set(re.findall(r'\bt\("([^"]+)"', code)) - words("en").keys()
    assert not re.search("innerHTML|outerHTML|insertAdjacentHTML|DOMParser", code)
