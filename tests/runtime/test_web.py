"""The web's pure parts, and the limits that a whole program would take too long to reach."""

import asyncio
import contextlib
import json
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from yarl import URL

from runtime.entries import Call, Input, Reply, Result
from runtime.history import History
from runtime.tools.tool import ToolError
from runtime.web import fetch
from runtime.web.client import Route
from runtime.web.guard import Guard
from runtime.web.provenance import was_given
from runtime.web.reading import Document, paged
from runtime.web.shelf import Shelf
from tests.standins.serving import until
from tests.standins.web import Site

NOT_PUBLIC = """0.0.0.0 10.1.2.3 100.64.0.1 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254
172.16.0.1 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1
::ffff:127.0.0.1 ::ffff:100.64.0.1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2001::1 2001:db8::1
2002:a00:1:: fd00:ec2::254 fe80::1%eth0 fec0::1 ff02::1 ff0e::1"""


def test_only_public_addresses_pass():
    assert [each for each in NOT_PUBLIC.split() if Guard().permits("a.example", each, 80)] == []
    for address in ("1.1.1.1", "172.32.0.1", "2606:4700::1111", "::ffff:8.8.8.8"):
        assert Guard().permits("a.example", address, 443)


@pytest.mark.parametrize(
    ("entry", "permitted", "refused"),
    [
        ("Wiki.lan", ("wiki.lan.", "10.0.0.1", 80), ("my.wiki.lan", "10.0.0.1", 80)),
        ("wiki.lan:81", ("wiki.lan", "10.0.0.1", 81), ("wiki.lan", "10.0.0.1", 80)),
        ("10.0.0.0/24", ("a", "::ffff:10.0.0.9", 22), ("a", "10.0.1.9", 22)),
        ("10.0.0.1:80", ("a", "10.0.0.1", 80), ("10.0.0.1", "10.0.0.2", 80)),
        ("[FD00:0::1]:80", ("a", "fd00::1", 80), ("a", "fd00::1", 81)),
        ("fd00::1:80", ("a", "fd00::1:80", 1), ("a", "fd00::1", 80)),
        ("bücher.lan", ("xn--bcher-kva.lan", "10.0.0.1", 80), ("lan", "10.0.0.1", 80)),
    ],
)
def test_an_entry_allows_just_what_it_names(entry, permitted, refused):
    assert Guard([entry]).permits(*permitted)
    assert not Guard([entry]).permits(*refused)


def is_given(url, *steps):
    """A step is a person's message, the model's answer, or a call's name, argument and result."""
    history = History()
    for number, step in enumerate([Input("hello", ""), *steps]):
        if isinstance(step, tuple):
            name, argument, *result = step
            history.add(1, Reply("", (Call(str(number), name, json.dumps({"url": argument})),)))
            step = Result(str(number), *result)
        history.add(1, Input(step, "") if isinstance(step, str) else step)
    return was_given(url, history.messages, {"read_file"}, {"terminal"})


@pytest.mark.parametrize(
    ("text", "url", "expected"),
    [
        ("see https://a.example/b.", "https://a.example/b#part", True),
        ("[x](https://a.example/b_(c)), and", "https://a.example/b_(c)", True),
        ('{"u":"http://a.example/b?c=1","v":2}', "https://a.example/b?c=1", True),
        ("看a.example/茶，好吗", "https://a.example/%E8%8C%B6", True),
        ("what is on a.example?", "https://a.example/", True),
        ("https://a.example/b", "https://a.example/b?secret", False),
        ("https://a.example/b?c", "https://a.example/b", False),
        ("https://a.example/b", "https://a.example/B", False),
        ("https://a.example/b", "http://a.example/b", False),
        ("https://a.example.org", "https://a.example", False),
        ("https://ba.example me@a.example", "https://a.example", False),
    ],
)
def test_a_url_counts_only_whole(text, url, expected):
    assert is_given(url, text) == expected


def test_the_models_own_words_do_not_count_when_they_come_back():
    url, page = "https://a.example/b?c=茶", "https://a.example/b?c=茶&d"
    assert is_given(url, ("web_search", "tea", url))
    assert is_given(url, ("web_search", "tea", url), Reply(url))
    assert is_given(url, ("read_file", "notes", url))
    assert is_given(url, ("web_fetch", page, url))
    assert is_given(url, ("web_fetch", url, "it was approved"))
    assert is_given(url, Reply(url), f"yes, {url}")
    assert not is_given(url, Reply(url))
    assert not is_given(url, Reply(url), Input("this one", "", quote=url))
    assert not is_given(url, ("echo", url, url))
    assert not is_given(url, ("web_fetch", str(URL("https://c.example/") % {"q": url}), url))
    assert not is_given(url, ("web_fetch", url, f"Denied: {url}", "error"))
    assert not is_given(url, ("terminal", "cat start secret", url))
    assert not is_given(url, ("terminal", "cat start secret > a", ""), ("read_file", "a", url))


@given(st.lists(st.sampled_from([*"/:@[]%#?.\\ \n\ud800℀茶a0", "http://", "xn--", "%ff", "::1"])))
def test_any_url_is_judged_or_refused_with_a_reason(pieces):
    with contextlib.suppress(ToolError):
        assert not is_given("".join(pieces), "请看")


@given(st.text("ab \n茶", max_size=200), st.integers(1, 30))
def test_pages_lose_nothing(text, size):
    pages = paged(text, size)
    assert "".join(pages) == text
    assert max(map(len, pages)) <= size


def test_the_shelf_drops_the_oldest_when_full():
    shelf = Shelf()
    for key in range(4):
        shelf.put((key,), Document("", ["x" * (2 << 20)] * 2))
    assert [key for key in range(4) if shelf.get((key,))] == [1, 2, 3]
    shelf.clear(2)
    assert [key for key in range(4) if shelf.get((key,))] == [1, 3]


async def test_a_site_that_never_finishes_is_given_up(monkeypatch):
    monkeypatch.setattr(fetch, "SECONDS", 0.2)
    async with Site() as site:
        url = site.has("/", lambda request: asyncio.Event().wait())
        with pytest.raises(ToolError, match="did not send it within"):
            await fetch.download(URL(url), Route(), Guard([site.address]))


async def test_slow_names_hold_up_nobody_elses_lookups(monkeypatch):
    waiting, release, real = [], threading.Event(), socket.getaddrinfo

    def look_up(host, *rest, **options):
        if host != "localhost":
            return real(host, *rest, **options)
        waiting.append(host)
        release.wait()
        raise socket.gaierror(socket.EAI_NONAME, "")

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    async with Site() as site:
        url = URL(site.url).with_host("localhost")
        fetches = [asyncio.create_task(fetch.download(url, Route(), Guard())) for _ in range(40)]
        try:
            await until(lambda: waiting)
            async with asyncio.timeout(5):  # as the SDKs of models and platforms do it
                assert await asyncio.get_running_loop().getaddrinfo("127.0.0.1", url.port)
        finally:
            release.set()
        for outcome in await asyncio.gather(*fetches, return_exceptions=True):
            assert "its name was not found" in str(outcome)
