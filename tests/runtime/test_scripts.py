"""What a script can do in its process, and where it is stopped."""

import base64
import gzip
import html
import json
import re
from urllib.parse import quote, quote_plus

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from runtime.redact import redact_named
from runtime.scripts.runner import Job, Runner
from runtime.tools.tool import OutcomeUnknown, ToolError
from runtime.web.client import Route
from runtime.web.guard import Guard
from tests.standins.proxy import Proxy
from tests.standins.service import Service

KEY = 'k3y/with+odd "signs"&é-' + "0123456789" * 5
SECRETS = {"KEY": KEY, "PIN": "4711"}


async def mirror(request):
    headers = {name.lower(): value for name, value in request.headers.items()}
    seen = {
        "method": request.method,
        "query": [*request.query.items()],
        "body": await request.text(),
    }
    return web.json_response(seen | headers)


@pytest.fixture
async def site():
    async with Service() as server:
        server.has("/mirror", mirror)
        yield server


@pytest.fixture
async def other():
    async with Service() as server:
        server.has("/mirror", mirror)
        yield server


@pytest.fixture
def runner(site, other):
    limits = {"seconds": 20, "memory": 256 << 20, "max_requests": 5, "max_response": 5 << 20}
    guard = Guard([site.address, other.address])
    return Runner(route=Route(), guard=guard, secrets=SECRETS, **limits)


@pytest.fixture
def runs(runner):
    async def run(source, **more):
        given = {"secrets": SECRETS, "online": True, "zone": "Asia/Tokyo"} | more
        try:
            return await runner.run(Job(mode="evaluate", file="a", source=source, **given), "Ann")
        except ToolError as error:
            return f"{'Unknown' if isinstance(error, OutcomeUnknown) else 'Error'}: {error}"

    return run


async def test_the_built_ins(runs):
    expected = {
        "time.format(0)": "1970-01-01T09:00:00+09:00",
        "time.format(time.parse('2027-07-01T12:00Z'), '%a %H %Z', 'europe/paris')": "Thu 14 CEST",
        "time.parse('2 Jan 1970 09', '%d %b %Y %H')": 86400,
        "time.now() > 1e9": True,
        "format('{:,.1f} {unit}', 1234.56, unit='km')": "1,234.6 km",
        "format(2.5, '.2f')": "2.50",
        "json.decode(json.encode({'a': ['é', None]}))": {"a": ["é", None]},
        "base64.decode(base64.encode('茶'))": "茶",
        "http.quote('a/b c')": "a%2Fb%20c",
        "[sum(range(5)), round(2.567, 1), 1 << 70]": [10, 2.6, 1 << 70],
    }
    assert json.loads(await runs(f"[{', '.join(expected)}]")) == list(expected.values())


async def test_each_failure_names_its_line_and_cause(runs, site):
    causes = {
        "print('so far')\ndef f():\n  return 1 // 0\nf()": "so far\na:3: .*zero",
        "\nload('weather.star', 'current')": "a:2: `load` is not allowed",
        "open('notes.txt')": "`open` not found",
        "format('{0.real}', 1)": "a:1: format has no value",
        "time.format(0, zone='../zones')": "not a time zone",
        "def f():\n  f()\nf()": "a:2: Starlark call stack overflow$",
        "{(1, 2): 3}": "cannot be written as JSON",
        "'x' * 100001": "over 100,000 characters",
        "fail('x' * 100001)": "a:1: .*too long to show",
        "len(['x' * 10000000 + str(n) for n in range(99)])": "more than 256 MB",
        "\nhttp.get(7)": "a:2: Invalid request.*url",
        f"http.get('{site.url}', headers={{'Host': 'b'}})": "host cannot be set",
        f"http.get('{site.url}', headers={{'A': 'b\\r\\nC: d'}})": "one line",
        f"http.post('{site.url}', body='a', json=1)": "only one of",
        f"http.post('{site.url}', body='a' * 2000000)": "limit of 1 MB",
    }
    for source, cause in causes.items():
        assert re.search(f"(?s)^Error: .*{cause}", await runs(source)), source
    assert not site.asked


async def test_limits(runs, runner, site):
    assert "no network" in await runs(f"http.get('{site.url}')", online=False)
    assert "limit of 5 request" in await runs(f"[http.get('{site.url}') for _ in range(9)]")
    assert len(site.asked) == 5
    bomb = site.has("/bomb", gzip.compress(bytes(6 << 20)), Content_Encoding="gzip")
    assert "limit of 5 MB" in await runs(f"http.get('{bomb}')")
    large = site.has("/large", json.dumps([{"id": n, "name": "tea"} for n in range(160_000)]))
    assert await runs(f"len(http.get('{large}').json())") == "160000"
    flood = await runs("for n in range(99999):\n  print('x' * 50)\n'end'")
    assert flood.endswith("more characters were printed]\nend")
    runner.seconds = 0.3
    assert "longer than 0.3 s" in await runs("for a in range(1 << 30):\n  for b in range(99): pass")


async def test_requests_arrive_as_they_were_written(runs, runner, site):
    old = site.has("/old", "绿茶".encode("gbk"), "text/plain; charset=GB2312", 418, X_Left="3")
    async with Proxy() as proxy:
        runner.route = Route(proxy.url.replace("socks", "socks5"))
        query, posted, form, answer = json.loads(
            await runs(f"""
url, old = "{site.url}/mirror", http.get("{old}")
[http.get(url + "?a=1", params={{"b": ["x&y=+%41", True], "c": None}}, auth=("u", "p")).json(),
 http.post(url, json={{}}).json(), http.post(url, form={{"a": "é &"}}).json(),
 [old.status, old.ok, old.body, old.headers["x-left"]]]""")
        )
    assert site.client_ports <= proxy.ports
    assert query["query"] == [["a", "1"], ["b", "x&y=+%41"], ["b", "true"]]
    assert query["authorization"] == "Basic dTpw"
    assert (posted["body"], posted["content-type"]) == ("{}", "application/json")
    assert form["body"] == "a=%C3%A9%20%26"
    assert answer == [418, False, "绿茶", "3"]


async def test_redirects_are_guarded_and_carry_no_credentials_away(runs, site, other):
    async def posts(status, target):
        url = site.has("/from", status=status, Location=target)
        return await runs(
            f"http.post('{url}', 'b', headers={{'X-Key': 'k'}}, auth=('u', 'p')).body"
        )

    same = json.loads(await posts(307, "/mirror"))
    assert (same["method"], same["body"], same["x-key"]) == ("POST", "b", "k")
    away = json.loads(await posts(302, f"{other.url}/mirror"))
    assert (away["method"], away["body"]) == ("GET", "")
    assert not away.keys() & {"x-key", "authorization"}
    assert re.match("Error.*not followed", await posts(307, f"{other.url}/mirror"))
    assert re.match("Unknown.*not followed", await posts(302, f"{other.url}/?key={quote(KEY)}"))
    assert other.asked == ["/mirror"]
    async with Service() as private:
        assert re.match("Error.*not at a public", await runs(f"http.post('{private.url}')"))
        assert "not at a public" in await posts(302, private.url)
        assert not private.client_ports


async def test_a_failure_after_a_post_leaves_the_outcome_unknown(runs, site):
    accepted, refused = (f"fail(http.post('{site.url}/{p}').status)" for p in ("mirror", "none"))
    assert (await runs(accepted)).startswith("Unknown: a:1: fail: 200")
    assert await runs(accepted, only_reads=True) == "Error: a:1: fail: 200"
    assert await runs(refused) == "Error: a:1: fail: 404"


async def test_a_response_can_be_the_result(runs, runner, site):
    posting = f"http.post('{site.has('/', 'Thanks')}')"
    job = Job(mode="call", file="a", source=f"def f(): return {posting}", function="f", online=True)
    for result in (await runs(f"type = '茶'; ({posting})  # done"), await runner.run(job, "Ann")):
        assert json.loads(result).items() >= {"status": 200, "body": "Thanks"}.items()


async def test_secrets_come_back_by_name(runs, site):
    start = "key = secrets.get('KEY')\n"
    shown = await runs(f"""{start}
print(key, [key], json.encode(json.encode(key)), http.quote(key), base64.encode(key))
print(http.get("{site.url}/mirror", params={{"k": key}}, auth=("me", key)).body)
fail(secrets.get("PIN"), {{"k": key}})""")
    assert shown.count("[REDACTED:KEY]") == 8
    assert "[REDACTED:PIN]" in shown
    shown += await runs(f"{start}range(key)")  # Starlark quotes both ends of it
    assert not re.search("k3y|6789|4711", shown.replace(site.address, ""))
    assert await runs("4711", secrets={}) == "4711"


@given(st.text(st.characters(codec="utf-8"), min_size=8, max_size=20), st.binary(max_size=5))
def test_no_usual_encoding_hides_a_secret(secret, before):
    def shown(text):
        return redact_named(f"(( {text} ))", {"A": secret}).strip("() ")

    data = secret.encode()
    whole = [secret, quote(secret), quote_plus(secret), html.escape(secret)]
    whole += [json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False)]
    whole += [base64.b64encode(data).decode(), quote(base64.b64encode(data), safe="")]
    for text in whole:
        assert shown(text) == "[REDACTED:A]"
    inside = base64.urlsafe_b64encode(before + data + b"!").decode()
    assert re.fullmatch(r".{0,7}\[REDACTED:A\].{0,5}", shown(inside))
