"""Models write a list as a string, in whichever way occurs to them."""

import json

import pytest

from gateway.chat_tools import ask_user
from gateway.config.connections import GitHubSettings
from gateway.kits.connections import _Issues
from gateway.kits.delegation_roles import create_role
from runtime.tools.tool import ToolError


def test_a_list_is_read_from_a_string():
    role = {"name": "a", "description": "b", "prompt": "c"}
    for written in ('["read_file", "web-x"]', "read_file web-x", "[read_file，'web-x']"):
        assert create_role.validate(role | {"tools": written})["tools"] == ["read_file", "web-x"]

    listing, _ = _Issues(GitHubSettings(token="t", repositories="a/b"), None).tools
    for written in ('[\n "bug",\n "good first issue"\n]', "bug, good first issue,"):
        given = listing.validate({"repository": "a/b", "labels": written})
        assert given["labels"] == ["bug", "good first issue"]

    fields = json.dumps([{"name": "a", "label": "One, or two?", "type": "text"}])
    [field] = ask_user.validate({"title": "t", "fields": fields})["fields"]
    assert field.label == "One, or two?"
    with pytest.raises(ToolError, match=r"fields: .*Expecting"):
        ask_user.validate({"title": "t", "fields": fields[:-2]})
