"""`peergate mcp`."""

import argparse
import json
import re
import tomllib
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from gateway.cards.view import visible
from gateway.cli.output import print_table
from gateway.config.mcp import McpServer
from gateway.config.mistakes import read_text
from gateway.config.variables import Variables
from gateway.home import Fatal, Home

_MAX_FILE = 16 << 20
_KEYS = ("command", "args", "env", "cwd", "url", "headers")
_URL_KEYS = ("serverUrl", "httpUrl")
_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)\}")
_FOREIGN = re.compile(r"\$\{(?!(?:env:)?\w+\})[^}]*\}|\$\{(?:workspaceFolder|userHome)\}")


def show(home: Home, options: argparse.Namespace) -> None:
    """From the file as written, so it needs no secret and prints none."""
    rows = []
    for name, table in _servers(home, read_text(home.config)).items():
        where = "sandbox" if table.get("sandbox") else "host"
        allow = table.get("allow", "owners")
        who = ", ".join(map(str, allow)) if isinstance(allow, list) else str(allow)
        host = re.sub(r"^(\w+://)?([^/]*@)?([^/?#]*).*", r"\1\3", str(table.get("url", "")))
        rows.append([name, "http" if host else where, host or str(table.get("command")), who])
    if rows:
        print_table(["NAME", "RUNS", "SERVER", "OFFERED TO"], rows)
    else:
        print("No MCP server is configured. Add some with `peergate mcp import FILE`.")


def bring_in(home: Home, options: argparse.Namespace) -> None:
    before = read_text(home.config)
    known, added, lines, failed = _servers(home, before), "", [], False
    for name, given in _given(Path(options.file)).items():
        if name in known:
            lines.append(f"{name}: already configured, and left as it is")
        elif isinstance(given, dict) and (given.get("disabled") or given.get("enabled") is False):
            lines.append(f"{name}: disabled, so left out")
        else:
            try:
                table, remarks = _converted(given, Variables(home))
                text = "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
                added += f"\n[mcp.{_key(name)}]\n{text}".encode().decode()
                lines.append(f"{name}: {'; '.join(['added', *remarks])}")
            except ValueError as error:
                lines.append(f"{name}: not added: {error}")
                failed = True
    if added:
        _append(home, before, added)
        lines.append("A running Peergate takes them up. They are for owners until you set `allow`.")
    print(visible("\n".join(lines)).encode(errors="replace").decode())
    if failed:
        raise Fatal("Some servers could not be imported.")


def _servers(home: Home, text: str) -> dict[str, dict[str, Any]]:
    try:
        tables = tomllib.loads(text).get("mcp", {})
    except (ValueError, RecursionError) as error:
        raise Fatal(f"Cannot use {home.config}: {error}") from None
    if not (isinstance(tables, dict) and all(isinstance(t, dict) for t in tables.values())):
        raise Fatal(f"In {home.config}, write each server under its name, such as [mcp.time].")
    return tables


def _given(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE + 1)
        if len(data) > _MAX_FILE:
            raise Fatal(f"{path} is over {_MAX_FILE >> 20} MB.")
        found = json.loads(data)
    except OSError as error:
        raise Fatal(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise Fatal(f"{path} is not JSON: {error}") from None
    servers = found.get("mcpServers", found.get("servers")) if isinstance(found, dict) else None
    if not (isinstance(servers, dict) and servers):
        raise Fatal(f"{path} has no server under `mcpServers`.")
    return servers


def _converted(given: object, variables: Variables) -> tuple[dict[str, Any], list[str]]:
    if not isinstance(given, dict):
        raise ValueError("it is not an object")
    if given.get("type", given.get("transport")) in ("sse", "ws"):
        raise ValueError("only stdio and streamable HTTP are supported")
    given = {"url" if key in _URL_KEYS else key: value for key, value in given.items()}
    text = json.dumps({key: given[key] for key in _KEYS if given.get(key)})
    if foreign := _FOREIGN.search(text):
        raise ValueError(f"replace {foreign[0].partition(':-')[0]} with a value or a ${{VARIABLE}}")
    text = re.sub(r'(?<=[ \[])"\$([A-Z_]+)"', r'"${\1}"', _VARIABLE.sub(r"${\1}", text))
    table = json.loads(text)
    unset = sorted({name for name in _VARIABLE.findall(text) if name not in variables})
    trial = table | ({"url": "https://host"} if "${" in str(table.get("url")) else {})
    try:
        checked = McpServer.model_validate(trial)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        raise ValueError(": ".join([*map(str, fault["loc"]), cause])) from None
    remarks = [f"set {', '.join(unset)} before you start"] if unset else []
    if ignored := sorted(given.keys() - {*_KEYS, "type", "transport", "disabled", "enabled"}):
        remarks.append(f"ignored {', '.join(ignored)}")
    if urlsplit(checked.url or "").path.endswith("/sse"):
        remarks.append("its address looks like the old SSE transport, which is not supported")
    return {key: table[key] if key == "url" else getattr(checked, key) for key in table}, remarks


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_toml(v)}" for k, v in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _append(home: Home, before: str, added: str) -> None:
    try:
        tomllib.loads(before + added)
    except ValueError:
        raise Fatal(f"In {home.config}, write each server under its own [mcp.NAME].") from None
    home.add_to_config(added)
    if home.config.stat().st_mode & 0o044 and re.search(r"^(env|headers) =", added, re.MULTILINE):
        print(f"Others can read {home.config}. If it now holds secrets, run chmod 600 on it.")
