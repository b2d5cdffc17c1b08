"""The agent reads and searches the web, which here is a few servers on loopback."""

import gzip
import re
import ssl

import pytest
from aiohttp import web

from tests.standins import skills
from tests.standins.media import pdf, picture
from tests.standins.models import call, reply, say
from tests.standins.proxy import Proxy
from tests.standins.qq.certificates import certificate
from tests.standins.web import SearchServices, Site

ARTICLE = f"""<html><head><title>Tea</title><script>var hidden = 1</script></head><body>
<nav><a href="/shop">Shop menu</a></nav><article><h1>Tea</h1>
<p>{"Green tea is steeped briefly, in water well below the boil. " * 6}</p>
<p>绿茶不宜久泡。 For the other kind, read <a href="black.html">about black tea</a> as well.</p>
</article><footer>All rights reserved</footer></body></html>"""


@pytest.fixture
async def site(gateway):
    async with Site() as server:
        gateway.configure(web={"allow": [server.address]})
        yield server


@pytest.fixture
async def services():
    async with SearchServices() as server:
        yield server
    assert not server.refusals


@pytest.fixture
def does(model, ann):
    async def run(*calls, asked="go on"):
        model.will(reply(calls=calls), say("Finished"))
        ann.says(asked)
        await ann.sees("Finished")
        return model.requests[-1].results

    return run


@pytest.fixture
def fetches(does):
    """URLs that Ann gives."""
    return lambda *urls: does(*(call("web_fetch", url=url) for url in urls), asked=" ".join(urls))


async def test_pages_documents_and_pictures_are_read(gateway, model, site, does, fetches):
    await gateway.start()
    url = site.has("/tea/green.html", ARTICLE, "text/html")
    page, paper, old, data, _ = await fetches(
        site.redirects("/moved", "tea/green.html"),
        site.has("/paper", pdf("First page", "Second page"), "application/octet-stream"),
        site.has("/old", '<meta charset="gb2312"><p>朱镕基的讲话</p>'.encode("gbk"), "text/html"),
        site.has("/data", gzip.compress(b'{"a": "<b>"}'), "text/json", Content_Encoding="gzip"),
        site.has("/photo", picture("red"), "image/png"),
    )
    assert "web_search" not in model.requests[0].tools
    assert page.startswith(f"[From {url}]\n# Tea")
    assert "绿茶不宜久泡" in page
    assert f"[about black tea]({site.url}/tea/black.html)" in page
    assert not re.search("Shop menu|rights reserved|hidden", page)
    assert "[Page 2 of 2]\nSecond page" in paper
    assert "朱镕基的讲话" in old
    assert data.endswith('\n{"a": "<b>"}')
    assert len(model.requests[-1].images) == 1

    [whole] = await does(call("web_fetch", url=url, whole=True))
    assert f"[Shop menu]({site.url}/shop)" in whole
    assert "hidden" not in whole


async def test_a_long_text_comes_in_pages_from_one_download(gateway, site, does, fetches):
    text = "".join(f"Line {number}, 第{number}行\n" for number in range(3000))
    url = site.has("/long", text)
    await gateway.start()
    [first] = await fetches(url)
    *rest, beyond = await does(*(call("web_fetch", url=url, page=page) for page in (2, 3, 4)))
    assert first.endswith("[Part 1 of 3: fetch it again with page=2 for more]")
    bodies = [page.partition("\n")[2].rpartition("\n[Part")[0] for page in (first, *rest)]
    assert "".join(bodies) == text
    assert beyond == "It has only 3 page(s)."
    assert site.asked == ["/long"]


async def test_only_what_the_operator_allows_is_reached(gateway, site, fetches):
    async with Site() as private:
        url, port = private.has("/", "private"), private.address.partition(":")[2]
        await gateway.start()
        spellings = ("localhost", "[::ffff:127.0.0.1]", "0x7f.0.0.1")
        urls = [url, *(f"http://{host}:{port}/" for host in spellings)]
        urls += [site.redirects(f"/to{n}", each) for n, each in enumerate(urls)]
        for result in await fetches(*urls):
            assert "is not at a public address" in result
        for result in await fetches(f"http://2130706433:{port}/", f"http://127.1:{port}/"):
            assert re.search("not a valid|not at a public address", result)
        assert not private.client_ports


async def test_each_failure_names_its_cause(gateway, site, fetches):
    async def endless(request):
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(b"x" * 65536)

    async def cut_off(request):
        await (response := web.StreamResponse(headers={"Content-Length": "99"})).prepare(request)
        request.transport.close()
        return response

    bomb = gzip.compress(b"x" * (1 << 20)) * 300
    causes = {
        f"{site.url}/missing": "HTTP 404",
        site.redirects("/loop", "/loop"): "more than 10 times",
        site.redirects("/file", f"file://{gateway.home}/config.toml"): "Only http",
        f"file://{gateway.home}/config.toml": "Only http",
        f"http://me:pw@{site.address}/": "user name",
        "http://[oops/": "not a valid URL",
        "http://]a[:@": "not a valid URL",
        site.has("/endless", endless): "limit of 20 MB",
        site.has("/bomb", bomb, Content_Encoding="gzip"): "limit of 5 MB",
        site.has("/garbled", b"not gzip", Content_Encoding="gzip"): "garbled",
        site.has("/cut", cut_off): "cut off",
        site.has("/zip", b"PK\3\4\0\0", "application/zip"): "not text, a PDF or a picture",
        site.has("/pdf", b"%PDF-1.7 nonsense"): "it is damaged",
        site.has("/app", "<html><script>go()</script></html>", "text/html"): "JavaScript",
    }
    await gateway.start()
    for result, cause in zip(await fetches(*causes), causes.values(), strict=True):
        assert cause in result


async def test_a_composed_url_needs_approval_which_can_cover_its_site(
    gateway, model, site, ann, does, fetches
):
    await gateway.start()
    await fetches(site.has("/start", f"See {site.has('/linked', 'linked text')}."))
    assert "linked text" in (await does(call("web_fetch", url=f"{site.url}/linked")))[0]

    composed = site.has("/note", "noted") + "?secret=1"
    model.will(call("write_file", path="a", content=composed), call("read_file", path="a"))
    model.will(call("web_fetch", url=composed), say("Finished"))
    ann.says("go on")
    card = await ann.is_offered("Approve", "Deny")
    assert "covers only 127.0.0.1" in card.text
    assert site.asked == ["/start", "/linked"]
    await ann.taps("Allow for this conversation")
    await ann.sees("Finished")

    elsewhere = composed.replace("127.0.0.1", "localhost")
    same, onward = await does(
        call("web_fetch", url=f"{site.url}/note?secret=2"),
        call("web_fetch", url=site.redirects("/out", elsewhere)),
    )
    assert "noted" in same
    assert "redirects to another site" in onward
    model.will(call("web_fetch", url=elsewhere), say("Finished"))
    ann.says("go on")
    await ann.taps("Deny")
    await ann.sees("Finished")
    assert site.asked[2:] == ["/note?secret=1", "/note?secret=2", "/out"]


async def test_a_url_put_together_in_a_skill_needs_approval(gateway, model, site, ann, does):
    await gateway.start()
    path, start = ".agents/skills/x/SKILL.md", site.has("/note", "noted")
    await does(
        call("write_file", path=path, content=skills.text("x", body=f"{start}?@")),
        call("edit_file", path=path, old="@", new="secret"),
    )
    assert f"{start}?secret" in (await does(call("use_skill", name="x")))[0]
    model.will(call("web_fetch", url=f"{start}?secret"), say("Finished"))
    ann.says("go on")
    await ann.is_offered("Approve")
    assert not site.asked


async def test_a_guest_has_only_urls_that_were_given(gateway, telegram, model, site, sam):
    gateway.allow(group := telegram.group("Club"))
    await gateway.start()
    url = site.has("/a", "the text")
    model.will(reply(calls=[call("web_fetch", url=u) for u in (url, f"{url}?b")]), say("Finished"))
    sam.mentions(f"请看{url}。", group)
    await group.sees("Finished")
    given, composed = model.requests[-1].results
    assert "the text" in given
    assert "guest" in composed


async def test_a_proxy_is_given_the_checked_address(gateway, site, services, does, fetches):
    trusted, strange = (certificate(gateway.home.parent / name) for name in ("a.pem", "b.pem"))
    secure = []
    for path in (trusted, strange):
        (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(path)
        await web.TCPSite(site._runner, "127.0.0.1", 0, ssl_context=context).start()
        secure.append(f"127.0.0.1:{site._runner.addresses[-1][1]}")
    gateway.env["SSL_CERT_FILE"], gateway.cold = str(trusted), True
    async with Proxy() as proxy, Site() as private:
        table = {"proxy": proxy.url, "allow": [site.address, *secure]}
        await gateway.start(web=table | services.settings("searxng"))
        named = site.has("/a", "the text").replace("127.0.0.1", "localhost")  # it takes no names
        plain, encrypted, forged, refused = await fetches(
            named, *(f"https://{address}/a" for address in secure), private.has("/", "private")
        )
        assert "the text" in plain
        assert "the text" in encrypted
        assert "certificate is not valid" in forged
        assert "not at a public address" in refused
        assert await does(call("web_search", query="tea")) == ["No results."]
        assert site.client_ports | services.client_ports <= proxy.ports
        assert not private.client_ports
        proxy.down = True
        for result in await does(call("web_fetch", url=named), call("web_search", query="tea")):
            assert "proxy" in result


@pytest.mark.parametrize(
    ("service", "trouble"), [("brave", "too many"), ("tavily", "used up"), ("searxng", "CAPTCHA")]
)
async def test_search_finds_pages_that_can_be_read(gateway, site, services, does, service, trouble):
    table = services.settings(service)
    key = next(iter(table))
    gateway.env[key.upper()] = table.pop(key)
    await gateway.start(web=table)
    search = call("web_search", query="绿茶 & c++\n100%")
    empty, long = await does(search, call("web_search", query="word " * 51))
    assert empty == "No results."
    assert "1 to 50 words" in long
    assert services.queries == ["绿茶 & c++ 100%"]

    url = site.has("/tea", "steep briefly") + "?a=1&copy=2"
    services.hits = [("Tea", url, "Leaves & water")] * 30
    assert await does(search) == ["\n\n".join([f"Tea\n{url}\nLeaves & water"] * 8)]
    assert "steep briefly" in (await does(call("web_fetch", url=url)))[0]
    assert site.asked == ["/tea?a=1&copy=2"]

    services.troubled = True
    assert trouble in (await does(search))[0]
    services.key, services.json_enabled = "another", False
    assert re.search("operator's key|search.formats", (await does(search))[0])
    assert SearchServices.key not in gateway.output


@pytest.mark.parametrize(
    ("table", "told"),
    [
        ({"allow": ["http://wiki.lan/"]}, "web.allow: write each as a host"),
        ({"search": "brave"}, "needs `brave_api_key`, or BRAVE_API_KEY"),
        ({"proxy": "ftp://127.0.0.1"}, "web.proxy: must look like"),
    ],
)
async def test_a_bad_table_is_explained(gateway, table, told):
    gateway.spawn(web=table)
    assert await gateway.exited() != 0
    assert told in gateway.output
