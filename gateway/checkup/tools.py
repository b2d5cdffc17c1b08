"""Checks of what the agent's tools stand on: the sandbox and MCP servers."""

import asyncio
import importlib
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from channels.findings import Finding
from gateway.checkup.running import Check
from gateway.config.model import Config
from gateway.home import Fatal, Home
from gateway.kits.mcp_servers import Source
from gateway.kits.terminal import sandbox_of
from runtime.mcp.catalogue import Catalogue
from runtime.mcp.routes import Address, Launch, Route
from runtime.mcp.server import Unavailable
from runtime.workspace import Workspace


def sandbox(home: Home, config: Config) -> Iterator[Finding]:
    if config.sandbox.kind == "off":
        text = "It is switched off, so the agent has no terminal."
        yield Finding("note", text, 'For one, set kind = "auto" under [sandbox].')
        return
    found = sandbox_of(home, config)
    if problem := found.problem():
        fix = "Install bubblewrap, or run Peergate in Docker. See docs/terminal.md."
        fix = fix if sys.platform == "linux" else "Run Peergate in Docker."
        yield Finding("warning", f"The agent has no terminal: {problem}.", fix)
    else:
        yield Finding("ok", f"It is {found.kind}, and confined a trial command.")


def check_mcp(home: Home, config: Config, name: str) -> Check:
    importlib.import_module("runtime.mcp.session")
    slow = "Check that it speaks MCP. A first `npx` or `uvx` may need a longer --timeout."
    return Check(f"mcp {name}", _mcp(home, config, name), slow)


async def _mcp(home: Home, config: Config, name: str) -> AsyncIterator[Finding]:
    try:
        source = Source(home, config, name)
    except Fatal as error:
        yield Finding("error", str(error), f"Change that under [mcp.{name}].")
        return
    problem = await asyncio.to_thread(source.sandbox.problem) if source.sandbox else ""
    if problem:
        yield Finding("error", "It needs a sandbox, and none works here.", "See the sandbox's fix.")
        return
    # Not the home's list of its tools, which is a running gateway's to write.
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()  # noqa: ASYNC240
        catalogue = Catalogue(name, "", scratch / "tools.json", config.redact)
        try:
            await source.server.connect(Route(_target(source, config, scratch), catalogue))
        except Unavailable as error:
            keys = "`url` and `headers`" if source.settings.url else "`command`, `args` and `env`"
            fix = f"Check {keys} under [mcp.{name}]."
            yield Finding("error", f"It is unavailable: {error.why}.", fix)
            return
        finally:
            await source.server.close()
    tools = {each.tool for each in (catalogue.tools or {}).values()}
    yield Finding("ok", f"It lists {len(tools)} tool(s).")
    if unknown := source.settings.effects.keys() - tools:
        text = f"`effects` names tools that it does not have: {', '.join(sorted(unknown))}."
        yield Finding("warning", text, "Use the server's own names for them.")


def _target(source: Source, config: Config, scratch: Path) -> Launch | Address:
    if source.shared:
        return source.shared.target
    return source.sandboxed(Workspace(scratch / "workspace"), config.profile("owner").network)
