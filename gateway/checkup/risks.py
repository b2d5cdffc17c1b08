"""Settings that work, but that an operator should have chosen on purpose."""

import ipaddress
import math
from collections.abc import Iterator
from urllib.parse import urlsplit

from channels.findings import Finding
from gateway.config.model import Config
from runtime.providers.endpoint import is_local


def risks(config: Config) -> Iterator[Finding]:
    if opened := [name for name, settings in config.channels.items() if "*" in settings.allow]:
        yield from _open_to_all(config, f'{" and ".join(opened)} admits everyone (allow = "*")')
    elif config.defaults.approval == "off":
        yield Finding(
            "warning",
            "Approval is off, so a web page or a file can steer the agent's outside calls unseen.",
            'Set approval = "sandbox" or "auto" under [defaults].',
        )
    yield from _budgets(config, bool(opened))
    if not _is_loopback(config.server.address[0] or ""):
        yield Finding(
            "warning",
            f"The server listens on {config.server.listen}, where other machines can reach it "
            "without TLS.",
            "Set `listen` under [server] to 127.0.0.1 and a port, behind a proxy with TLS. "
            "In a container, publish the port on 127.0.0.1 only.",
        )
    addresses = {f"the provider {each.id}": each.url for each in config.providers}
    addresses |= {f"the channel {name}": each.api_origin for name, each in config.channels.items()}
    addresses |= {f"the MCP server {name}": each.url or "" for name, each in config.mcp.items()}
    for what, url in addresses.items():
        parts = urlsplit(url)
        if parts.scheme == "http" and not is_local(parts.hostname or ""):
            text = f"Keys and messages for {what} cross the internet unencrypted."
            yield Finding("warning", text, "Use an address that starts with https://.")


def _open_to_all(config: Config, opened: str) -> Iterator[Finding]:
    def risk(then: str, fix: str) -> Finding:
        return Finding("warning", f"{opened}, and {then}.", f"List ids in `allow`, or {fix}.")

    yield Finding("note", f"{opened}.", "If that is not meant, list ids in `allow`.")
    if config.defaults.approval == "off":
        yield risk("approval is off", 'set approval = "sandbox" under [defaults]')
    profiles = [config.profile(trust) for trust in ("member", "guest")]
    narrow = 'give `member` and `guest` the "workspace" profile under [permissions]'
    if any(profile.network for profile in profiles):
        yield risk("their terminals can use this machine's network", narrow)
    if any(profile.read or profile.write for profile in profiles):
        yield risk("their profile reaches folders on this machine", narrow)
    if config.web.allow:
        yield risk("they can fetch from private addresses", "empty `allow` under [web]")
    for shared in config.workspaces:
        if "*" in shared.allow:
            yield risk(f"they all share the workspace {shared.name}", "narrow the workspace's")
    audiences = {f"mcp.{name}": each.allow for name, each in config.mcp.items() if not each.sandbox}
    audiences |= {f"tools.{name}": each.allow for name, each in config.tools.items()}
    audiences["scripts"] = config.scripts.allow
    for table, allow in audiences.items():
        if allow & {"*", "members"}:
            yield risk(f"they all have [{table}]", f'set allow = "owners" under [{table}]')


def _budgets(config: Config, is_open: bool) -> Iterator[Finding]:
    budgets = config.budgets
    if any(map(math.isfinite, budgets.total.given.values())):
        return
    cap = "Set `daily_dollars` under [budgets.total]."
    each = (budgets.guest, budgets.person, budgets.peer)
    if not any(math.isfinite(amount) for limits in each for amount in limits.given.values()):
        yield Finding("warning", "Budgets are off: even a guest can spend without limit.", cap)
    elif is_open:
        yield Finding(
            "warning", "Anyone can join, and nothing limits what all spend together.", cap
        )
    else:
        yield Finding("note", "Nothing limits what everyone spends together.", cap)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
