"""Pictures of the console: `python -m tests.bench.screens FOLDER [--only LOOK ...]`.

The gateway is real and the people are made up. Their chats happen; earlier days' usage is written
straight into the ledger. Each page is taken in both themes and languages, at two widths.
"""

import argparse
import asyncio
import itertools
import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PIL import Image

from tests.standins.admin import Admin
from tests.standins.browser import PHONE, browsing
from tests.standins.gateway import Gateway
from tests.standins.jobs import alter
from tests.standins.models import Model, call, error, say
from tests.standins.registry import standin
from tests.standins.serving import until
from tests.standins.workflows import SECRET, Caller, route, step

MODELS = {"main/large": 3.0, "main/small": 0.6, "main/vision": 2.0}  # dollars for a million tokens
PEOPLE = [
    "Olga Petrova",
    "Tomás Rivera",
    "林晓雨",
    "Priya Nair",
    "Jonas Weber",
    "王建国",
    "Amara Obi",
]
ROLES = {
    "researcher": "description: Finds sources and weighs them\ntools: [read_file, write_file]",
    "translator": "description: Between English and Chinese\nmodel: main/small\ntools: []",
    "tutor": "description: Explains step by step, and sets exercises",
    "draft": "tols: [read_file]",
}
PLAN = "Day 1: Fushimi Inari early, then Nishiki market.\nDay 2: Arashiyama."
SCRIPTS = {
    "Plan two days in Kyoto and send me the file": [
        call("write_file", path="kyoto.md", content=PLAN),
        call("send_file", path="kyoto.md"),
        say("Here is the plan. Go to Fushimi Inari before eight, when it is still quiet."),
    ],
    "Keep the minutes": [call("write_file", path="minutes.md", content="Launch moves to May.")],
    "帮我订会议室": [
        call("ask_user", title="会议室", fields=[{"name": "a", "label": "哪一天", "type": "date"}])
    ],
    "Brief me on weekdays": [
        call("schedule", prompt="Sum up the news", cron="30 8 * * 1-5", timezone="Europe/Madrid")
    ],
    "每周五提醒我写周报": [
        call("schedule", prompt="提醒写周报", cron="0 16 * * 5", timezone="Asia/Shanghai")
    ],
    "Watch the ferry": [call("schedule", prompt="Check the ferry's timetable", every="6h")],
    "What is new?": [error(429, "Rate limit reached")],
}
chance = random.Random(1)


async def respond(request):
    await asyncio.sleep(chance.uniform(0.3, 0.9))
    if "report" in request.user_text:
        return error(400, "Bad request")
    script = next((s for text, s in SCRIPTS.items() if text in request.text), [])
    return script.pop(0) if script and request.tools else say("Done. Nothing needs your attention.")


def configure(gateway):
    Caller(gateway)
    gateway.provider["models"] = [name.removeprefix("main/") for name in MODELS]
    hook = {"type": "webhook", "path": "/github", "scheme": "GitHub", "secret": SECRET}
    gateway.configure(
        defaults={"chat_model": "main/large", "retries": 0, "approval": "manual"},
        models={name: {"input": price, "output": 5 * price} for name, price in MODELS.items()},
        workflows={
            "triage-issues": {"trigger": hook, "steps": [step("sort", "Sort the {{payload.a}}")]},
            "summarise": {"trigger": route("/summarise"), "steps": [step("sum", "Sum it up")]},
        },
    )
    (roles := gateway.home / "roles").mkdir()
    for name, front in ROLES.items():
        (roles / f"{name}.md").write_text(f"---\n{front}\n---\nYou are a careful {name}.\n")


async def chat(gateway, admin, telegram, slack):
    """Returns the turn that shows most."""
    people = [telegram.person(51820 + 1379 * n, name) for n, name in enumerate(PEOPLE)]
    olga, tomas, lin, priya, jonas, wang, amara = people
    for person in people:
        await admin.post("/pairing/admit", who=f"telegram:{person.id}")
    for place in (telegram, slack):
        place.person(1, "Nadia Haddad").says("Good morning")
    for number, name in enumerate(["Marek Novák", "陈思远"]):
        telegram.person(70413 + 911 * number, name).says("Hello?")
    for issue in ("crash", "report", "idea"):
        await admin.post("/workflows/triage-issues/runs", payload={"a": issue})
    await admin.post("/workflows/summarise/runs")
    tomas.says("Brief me on weekdays")
    wang.says("每周五提醒我写周报")
    amara.says("Watch the ferry")
    for person in (tomas, wang, amara):
        await person.taps("Approve")
        await person.sees("Done.")
    await admin.post("/schedules/3/pause")
    await gateway.delivered()
    telegram.fail(403, description="Forbidden: bot was blocked by the user")
    jonas.says("Thanks, that is all")
    await until(lambda: "undeliverable" in gateway.output)
    priya.says("Keep the minutes")
    lin.says("帮我订会议室")
    amara.says("/new")
    await amara.sees("onversation")
    amara.says("What is new?")
    await amara.sees("could not answer")
    olga.says("Plan two days in Kyoto and send me the file")
    card = await olga.is_offered("Approve")
    await asyncio.sleep(1.2)
    await olga.taps("Approve", on=card)
    card = await olga.is_offered("Approve")
    await asyncio.sleep(0.6)
    await olga.taps("Approve", on=card)
    await olga.sees("Here is the plan")
    await gateway.delivered()
    return (await admin.get("/traces"))["items"][0]


def add_history(gateway):
    payers = gateway.query(
        "SELECT DISTINCT peer_id, person_id FROM spending WHERE peer_id * person_id"
    )
    rows = []
    for back, (peer, person), model in itertools.product(range(60), payers, MODELS):
        day = datetime.now(UTC) - timedelta(back)
        busy = (
            (0.45 if day.weekday() > 4 else 1) * (1 - back / 90) * (0.25 if "vis" in model else 1)
        )
        calls = round(chance.uniform(2, 26) * busy)
        read, written = calls * 5200, calls * 380
        used = (
            calls,
            read,
            written,
            int(read * 0.7),
            (read * 0.37 + 5 * written) * MODELS[model] / 1e6,
        )
        for payer in itertools.product((0, peer), (0, person)):
            rows.append((int(f"{day:%Y%m%d}"), *payer, model, *used))
    summed = ("calls", "input_tokens", "output_tokens", "cached_tokens", "dollars")
    alter(
        gateway,
        f"INSERT INTO spending (day, peer_id, person_id, model, {', '.join(summed)}, carried_from, "
        "written_tokens, unpriced_tokens) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0) "
        f"ON CONFLICT DO UPDATE SET {', '.join(f'{c} = {c} + excluded.{c}' for c in summed)}",
        rows,
    )


def views(turn):
    """Each view's address, and what to press there."""
    plain = ["overview", "turns", "usage", "peers", "pairing", "approvals", "roles", "schedules"]
    opened = "dialog .primary"
    return {name: [name] for name in [*plain, "workflows", "dead", "audit"]} | {
        "turn": [f"turns/{turn['id']}"],
        "peer": [f"peers/{turn['peer']}"],
        "runs": ["workflows/triage-issues"],
        "empty": ["peers?q=nobody"],
        "warning": [f"turns/{turn['id']}", ".panel header button"],
        "reading": [f"turns/{turn['id']}", ".panel header button", opened],
        "review": ["approvals", "td button.primary", opened],
        "qr": ["overview", "td button.primary"],
    }


async def photograph(page, wanted, folder, look):
    for name, (address, *presses) in wanted.items():
        await page.goto(f"{page.url.partition('#')[0]}#/nowhere")
        await page.wait_for_selector(".content [role=alert]")
        await page.goto(f"{page.url.partition('#')[0]}#/{address}")
        await page.wait_for_selector(".content[aria-busy=false]:not(:has([role=alert]))")
        for selector in presses:
            await page.locator(selector).first.click()
        if presses:
            await page.wait_for_selector(
                "dialog.wide" if presses[1:] else "dialog:not(:has(.skeleton))"
            )
        await page.screenshot(path=folder / f"{name}-{look}.png", full_page=not presses)
        if (
            await page.evaluate("document.documentElement.scrollWidth")
            > page.viewport_size["width"]
        ):
            print(f"{name}-{look} is wider than the screen")


def contact_sheet(folder, names, look):
    width, height, across = (390, 1000, 5) if "phone" in look else (960, 750, 2)
    for number, first in enumerate(
        range(0, len(names), count := across * (2 if across > 2 else 3))
    ):
        sheet = Image.new("RGB", (across * (width + 8), count // across * (height + 8)), "grey")
        for place, name in enumerate(names[first : first + count]):
            shot = Image.open(folder / f"{name}-{look}.png")
            shot = shot.resize((width, shot.height * width // shot.width), Image.LANCZOS)
            corner = place % across * (width + 8), place // across * (height + 8)
            sheet.paste(shot.crop((0, 0, width, min(height, shot.height))), corner)
        sheet.save(folder / f"sheet-{look}-{number + 1}.png")


async def main(folder, only):
    async with (
        standin("telegram")() as telegram,
        standin("slack")() as slack,
        standin("wechat")() as wechat,
        Model() as model,
    ):
        with tempfile.TemporaryDirectory() as home, Gateway(Path(home), telegram, model) as gateway:
            model.respond = respond
            configure(gateway)
            gateway.add(slack)
            gateway.configure(channels={"wechat": wechat.settings()})
            wechat.scanning.script = ["wait"] * 10_000
            await gateway.start()
            admin = Admin(gateway)
            wanted = views(await chat(gateway, admin, telegram, slack))
            add_history(gateway)
            looks = itertools.product(("desktop", "phone"), ("light", "dark"), ("en", "zh"))
            async with browsing() as browser:
                browser.expect_error("status of 401")
                for width, theme, language in looks:
                    look = f"{width}-{theme}-{language}"
                    if only and look not in only:
                        continue
                    options = {"color_scheme": theme, "locale": language}
                    options |= PHONE if width == "phone" else {}
                    page = await browser.open(admin.origin, **options)
                    await page.wait_for_selector(".door")
                    await page.screenshot(path=folder / f"door-{look}.png")
                    await page.goto(await admin.link())
                    await page.wait_for_selector(".frame")
                    await photograph(page, wanted, folder, look)
                    contact_sheet(folder, [*wanted, "door"], look)
                    await browser.close()
                print(*browser.problems(), f"The pictures are in {folder}.", sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", metavar="LOOK", help="such as phone-dark-zh")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    asyncio.run(main(arguments.folder, arguments.only))
