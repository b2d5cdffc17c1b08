"""Decides which addresses the agent may reach: public ones, and those that the operator names."""

import contextlib
import ipaddress
import re
from collections.abc import Iterable

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network

_IPV6_UNICAST = ipaddress.ip_network("2000::/3")
# `is_global` holds for these, in some versions of Python or in all.
_NOT_PUBLIC = [
    ipaddress.ip_network(network)
    for network in (
        "168.63.129.16/32",  # Azure's services for the machine itself
        "192.0.0.0/24",
        "192.88.99.0/24",
        "224.0.0.0/4",
        "2001::/23",  # with Teredo, which leads wherever the IPv4 address inside it does
        "2002::/16",  # 6to4, likewise
        "3fff::/20",
    )
]
_HOST_AND_PORT = re.compile(r"(\[[0-9a-f:.]+\]|[\w.-]+)(?::([0-9]{1,5}))?")


class Guard:
    """Ask it about the very address that is then connected to, since DNS can change."""

    def __init__(self, allowed: Iterable[str] = ()) -> None:
        """Each is a name or an address, perhaps with a port, or a network such as 10.0.0.0/8."""
        self._rules = [_rule(entry) for entry in allowed]

    def permits(self, host: str, address: str, port: int) -> bool:
        """`host` is the name that resolved to `address`."""
        ip = ipaddress.ip_address(address.partition("%")[0])
        ip = getattr(ip, "ipv4_mapped", None) or ip
        name = host.lower().rstrip(".")
        return _is_public(ip) or any(
            name == place if isinstance(place, str) else ip in place
            for place, only_port in self._rules
            if only_port in (None, port)
        )


def _is_public(ip: Address) -> bool:
    if ip.version == 6 and ip not in _IPV6_UNICAST:
        return False
    return ip.is_global and not any(ip in network for network in _NOT_PUBLIC)


def _rule(entry: str) -> tuple[str | Network, int | None]:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_network(entry, strict=False), None
    found = _HOST_AND_PORT.fullmatch(entry.lower())
    if found and 0 < int(found[2] or 1) < 65536:
        port = int(found[2]) if found[2] else None
        with contextlib.suppress(ValueError):
            return ipaddress.ip_network(found[1].strip("[]")), port
        with contextlib.suppress(UnicodeError):
            if found[1][0] not in "[.":
                return found[1].rstrip(".").encode("idna").decode(), port
    raise ValueError(
        "write each as a host (wiki.lan), a host and a port (10.0.0.5:8080) "
        "or a network (10.0.0.0/8)"
    )
