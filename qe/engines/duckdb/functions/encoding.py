"""Bases, addresses, UUIDs and hashes."""

from __future__ import annotations

from analysis.bound.expressions import Call
from analysis.functions.arguments import constant
from qe.engines.duckdb.templates import IN_PYTHON, in_python, rarely, text
from qe.engines.templates import (
    Lowerings,
    placeholders,
)

_BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=)?"
_OCTET = r"(25[0-5]|2[0-4]\d|[01]?\d?\d)"
_DASHED = "-".join(f"[0-9a-fA-F]{{{digits}}}" for digits in (8, 4, 4, 4, 12))
_HEX = "hex({0})"
_WITHOUT_BLANKS = r"regexp_replace({0}, '\s', '', 'g')"


def _matches(value: str, pattern: str) -> str:
    return f"regexp_full_match({value}, {text(pattern)})"


_IS_IPV4 = _matches("{0}", rf"({_OCTET}\.){{3}}{_OCTET}")


def _bytes_of_numbers(call: Call) -> str:
    parts = (f"coalesce(unhex(hex({code} & 4294967295)), ''::BLOB)" for code in placeholders(call))
    return f"({' || '.join(parts)})"


def _conv(call: Call) -> str:
    """Hexadecimal to decimal is how a hash becomes a number."""
    if tuple(map(constant, call.arguments[1:])) != (16, 10):
        return IN_PYTHON
    plain = "strlen({0}) BETWEEN 1 AND 16 AND NOT {0} GLOB '*[!0-9a-fA-F]*'"
    return _unless(plain, "CAST(CAST('0x' || {0} AS UBIGINT) AS VARCHAR)")


def _inet_aton() -> str:
    octets = (
        f"CAST(split_part({{0}}, '.', {n + 1}) AS UBIGINT) * {256 ** (3 - n)}" for n in range(4)
    )
    return _unless(_IS_IPV4, f"CAST({' + '.join(octets)} AS {{type}})")


def _unless(usual: str, native: str) -> str:
    return f"CASE WHEN {usual} THEN {native} WHEN {{0}} IS NOT NULL THEN {rarely(IN_PYTHON)} END"


def _octet(shift: int) -> str:
    return f"CAST(({{0}} >> {shift}) & 255 AS VARCHAR)"


PRIMITIVES: Lowerings = {
    "hex": "hex({0})",
    "bin": "bin({0})",
    "unhex": f"CASE WHEN {_matches('{0}', '[0-9a-fA-F]*')} THEN unhex({{0}}) END",
    "to_base64": "rtrim(regexp_replace(to_base64({0}), '.{{76}}', '\\0' || chr(10), 'g'), chr(10))",
    "from_base64": f"CASE WHEN {_matches(_WITHOUT_BLANKS, _BASE64)} "
    f"THEN from_base64({_WITHOUT_BLANKS}) END",
    "bytes_of_numbers": _bytes_of_numbers,
    "no_bytes": "array_slice({0}, 1, 0)",
    "inet_ntoa": "CASE WHEN {0} BETWEEN 0 AND 4294967295 "
    f"THEN concat_ws('.', {', '.join(map(_octet, (24, 16, 8, 0)))}) END",
    "is_ipv4": _IS_IPV4,
    "inet_aton": _inet_aton(),
    "conv": _conv,
    "is_ipv4_compat": f"({_matches(_HEX, '0{24}.{8}')} AND NOT {_matches(_HEX, '0*1?')})",
    "is_ipv4_mapped": _matches(_HEX, "0{20}FFFF.{8}"),
    "is_uuid": _matches("{0}", rf"[0-9a-fA-F]{{32}}|{_DASHED}|\{{{_DASHED}\}}"),
    "uuid": "CAST(uuid() AS VARCHAR)",
    "uuid_short": "{py}uuid_short(0)",
    "sha256": "sha256({0})",
    **in_python("inet6_aton", "inet6_ntoa", "is_ipv6"),
    **in_python("uuid_to_bin", "bin_to_uuid", "sha2", "crc32", "random_bytes"),
    **in_python("aes_encrypt", "aes_decrypt", "compress", "uncompress", "uncompressed_length"),
}
