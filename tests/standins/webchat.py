"""People at the web chat, in Chromium or as the page's bare requests."""

import contextlib
import re
import secrets

import aiohttp
from playwright.async_api import expect

from channels.web import WebSettings
from gateway.store.notes import ChannelNotes


def link_in(text):
    return re.search(r"http\S+/chat/\w+/#[\w-]+", text)[0]


@contextlib.contextmanager
def notes_of(gateway):
    with gateway.opened() as database:
        yield ChannelNotes(database, "web")


async def link_for(gateway, name=None):
    """What `peergate login web` prints, without the time that it takes to start."""
    with notes_of(gateway) as notes:
        _, code = await WebSettings().invite(notes, name)
    return f"http://{gateway.listen}/chat/web/#{code}"


class Tab:
    def __init__(self, page):
        self.page = page
        self.box = page.locator("#text")
        self.log = page.get_by_role("log")
        self.messages = self.log.locator("article")

    async def says(self, text):
        await self.box.fill(text)
        await self.page.locator(".composer button.primary").click()

    async def sees(self, text):
        await expect(self.log).to_contain_text(text)

    async def presses(self, label):
        await self.page.get_by_role("button", name=label, exact=True).click()

    async def attaches(self, name, data):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
        await self.page.locator("[type=file]").set_input_files(file)


class Client:
    def __init__(self, gateway, http):
        self.root, self.http = f"http://{gateway.listen}/chat/web/", http
        self.headers = {"X-CSRF-Token": "none"}

    async def sign_in(self, link):
        response = await self.post("sign-in", code=link.partition("#")[2])
        if response.ok:
            self.headers["Cookie"] = response.headers["Set-Cookie"].partition(";")[0]
            self.headers["X-CSRF-Token"] = (await (await self.get("api/me")).json())["token"]
        return response

    async def request(self, method, path, headers=None, **options):
        headers = self.headers | (headers or {})
        response = await self.http.request(method, self.root + path, headers=headers, **options)
        await response.read()
        return response

    async def get(self, path):
        return await self.request("GET", path)

    async def post(self, action, **body):
        return await self.request("POST", f"api/{action}", json=body)

    async def says(self, text, **more):
        return await self.post("say", **{"key": secrets.token_hex(16), "text": text} | more)

    async def sees(self, text):
        """Wait for an entry that holds the text, and return it with its id."""
        state = ""
        while True:
            news = await (await self.post("sync", state=state)).json()
            for shown in news["changed"]:
                if text in str(shown["entry"]) and not shown["entry"].get("growing"):
                    return shown["entry"] | {"id": shown["id"]}
            state = news["state"]


def session():
    timeout = aiohttp.ClientTimeout(total=20)
    return aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar(), timeout=timeout)
