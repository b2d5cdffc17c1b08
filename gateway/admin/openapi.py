"""OpenAPI 3.1, from the route table."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

from msgspec import json

from gateway.admin import events, sessions
from gateway.admin.calls import Failure
from gateway.admin.routes import Route

_AT = "#/components/schemas/{name}"


def describe(routes: Sequence[Route]) -> dict[str, Any]:
    returned = [events.Event if _streams(route) else route.types["return"] for route in routes]
    (failure, *responses), schemas = json.schema_components([Failure, *returned], ref_template=_AT)
    paths: dict[str, dict[str, Any]] = {}
    for route, response in zip(routes, responses, strict=True):
        media = "text/event-stream" if _streams(route) else "application/json"
        paths.setdefault(f"/admin{route.path}", {})[route.method.lower()] = {
            "operationId": route.name,
            "summary": route.answer.__doc__,
            **_request(route),
            "responses": {
                "200": {"description": "Done", "content": {media: {"schema": response}}},
                "default": {"description": "Refused", **_as_json(failure)},
            },
        } | ({"security": []} if route.answer is sessions.sign_in else {})
    token = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Peergate admin API", "version": metadata.version("peergate")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": {"token": token}},
    }


def _streams(route: Route) -> bool:
    return route.answer is events.stream_events


def _request(route: Route) -> dict[str, Any]:
    [schema] = json.schema_components([route.types["asked"]])[1].values()  # none is nested
    fields, required = schema["properties"], schema["required"]
    parameters = []
    for name in list(fields):
        if (in_path := f"{{{name}}}" in route.path) or route.method != "POST":
            place = {"in": "path" if in_path else "query", "required": name in required}
            parameters.append({"name": name, "schema": fields.pop(name), **place})
    if not fields:
        return {"parameters": parameters}
    body = {
        "type": "object",
        "properties": fields,
        "required": [n for n in required if n in fields],
    }
    return {"parameters": parameters, "requestBody": _as_json(body)}


def _as_json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
