"""Matching a client's address to the host part of an account. No name is ever looked up."""

from __future__ import annotations

import fnmatch
import ipaddress

_WILDCARDS = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback


def host_matches(pattern: str, ip: str) -> bool:
    if pattern == "localhost":
        return is_loopback(ip)
    address = _address(ip)
    try:
        return address is not None and address in ipaddress.ip_network(pattern, strict=False)
    except ValueError:
        return fnmatch.fnmatchcase(str(address or ip), pattern.translate(_WILDCARDS))


def specificity(pattern: str) -> tuple[int, int]:
    """Of the hosts that match, the greatest wins: exact ones, networks, then patterns."""
    if "%" in pattern or "_" in pattern:
        return (0, len(pattern.replace("%", "")))
    try:
        network = ipaddress.ip_network(pattern, strict=False)
    except ValueError:
        return (2, 0)
    return (3, 0) if network.num_addresses == 1 else (1, network.prefixlen)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
