"""Decides which addresses the agent may reach: public ones, and those that the operator names."""

import ipaddress
from collections.abc import Iterable

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# `is_global` holds for these, though they lead wherever the IPv4 address inside them does.
_TUNNELS = [
    ipaddress.ip_network(n)
    for n in ("64:ff9b::/96", "64:ff9b:1::/48", "2002::/16", "2001::/32", "::/96")
]


class Guard:
    """Ask it about the very address that is then connected to, since DNS can change."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        """Each is a name or an address, perhaps with a port, or a network such as 10.0.0.0/8."""
        self._names = {name.lower() for name in allowed}
        self._networks = [
            ipaddress.ip_network(name, strict=False) for name in self._names if "/" in name
        ]

    def permits(self, host: str, address: str, port: int) -> bool:
        """`host` is the name that resolved to `address`."""
        ip = ipaddress.ip_address(address.partition("%")[0])
        ip = getattr(ip, "ipv4_mapped", None) or ip
        hosts = (host.lower().rstrip("."), str(ip), f"[{ip}]")
        named = self._names & {*hosts, *(f"{each}:{port}" for each in hosts)}
        return _is_public(ip) or bool(named) or any(ip in network for network in self._networks)


def _is_public(ip: Address) -> bool:
    special = ip.is_multicast or getattr(ip, "is_site_local", False)
    return ip.is_global and not special and not any(ip in tunnel for tunnel in _TUNNELS)
