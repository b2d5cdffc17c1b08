"""docs/examples/weather.md, as it is written."""

import json

from aiohttp import web

from tests.standins.examples import Example
from tests.standins.models import call, reply, say
from tests.standins.web import Site

KEY = "0f3a9c41d27be8650f3a9c41d27be865"


async def openweather(request):
    assert request.query.keys() == {"q", "units", "appid"}
    if request.query["appid"] != KEY:
        return web.json_response({"cod": 401, "message": "Invalid API key."}, status=401)
    if request.query["q"] == "Oslo":
        return web.Response(status=502, text=f"No upstream for {request.path_qs}")
    if request.query["q"] != "São Paulo":
        return web.json_response({"cod": "404", "message": "city not found"}, status=404)
    sky = [{"id": 500, "main": "Rain", "description": "light rain"}]
    found = {"weather": sky, "main": {"temp": 21.64}, "dt": 1799071200, "name": "São Paulo"}
    return web.json_response(found)


async def test_a_member_gets_the_weather_and_nobody_gets_the_key(gateway, model, ann):
    async with Site() as service:
        service.has("/data/2.5/weather", openweather)
        example = Example("weather", {"https://api.openweathermap.org": service.url})
        gateway.env["OPENWEATHER_KEY"] = KEY
        await gateway.start(**example.config, web={"allow": [service.address]})
        (gateway.home / "scripts").mkdir()
        (gateway.home / "scripts/weather.star").write_text(example.block("starlark"), "utf-8")

        calls = [
            call("script_run", script="weather", function="current", arguments={"city": city})
            for city in ("São Paulo", "Atlantis&appid=x", "Oslo")
        ]
        calls.append(call("script_exec", code="secrets.get('OPENWEATHER_KEY')"))
        model.will(call("script_list"), reply(calls=calls), say("Light rain, 22 °C."))
        ann.says("What's the weather in São Paulo?")
        await ann.sees("Light rain, 22 °C.")

    [listing] = model.requests[1].results
    assert listing.startswith("weather.star: The weather now, in any city\n  current(city, units=")
    found, unknown, failed, own = model.requests[2].results
    assert json.loads(found) == json.loads(example.block("json"))
    assert unknown == "weather.star:12: fail: No city is called Atlantis&appid=x"
    assert failed.endswith("&appid=[REDACTED:OPENWEATHER_KEY]")
    assert "No secret OPENWEATHER_KEY" in own
    assert KEY not in model.requests[-1].text + gateway.output
    assert not service.refusals
