"""Strings, bases, addresses and UUIDs."""

from __future__ import annotations

import ipaddress
import itertools
import re
import string
import time
import uuid

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.python_functions import python_function

_DIGITS = string.digits + string.ascii_uppercase
_SOUNDS = dict(zip(string.ascii_uppercase, "01230120022455012623010202", strict=True))
_UUID = re.compile(r"(\{)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?(1)\})|[0-9a-f]{32}", re.I)
_SHORT_UUIDS = itertools.count(1 << 56 | int(time.time()) << 24)


@python_function("VARCHAR")
def soundex(text: str) -> str:
    letters = [c.upper() if c.isascii() else c for c in text if c.isalpha() or c >= "À"]
    if not letters:
        return ""
    first, *rest = (_SOUNDS.get(letter, "0") for letter in letters)
    sounds = [sound for sound, _ in itertools.groupby([first, *filter("0".__ne__, rest)])]
    return (letters[0] + "".join(sounds[1:])).ljust(4, "0")


@python_function("VARCHAR")
def conv(text: str, source: int, target: int) -> str | None:
    """A negative base means a signed number. All is done in 64 bits."""
    if not text or not (2 <= abs(source) <= 36 and 2 <= abs(target) <= 36):
        return None
    text = text.encode("ascii", "replace").decode().lstrip().upper()
    negative = text.startswith("-")
    digits = itertools.takewhile(
        _DIGITS[: abs(source)].__contains__, text[1:] if text[:1] in "+-" else text
    )
    number = int("".join(digits).lstrip("0")[:65] or "0", abs(source))
    if source < 0:
        number = min(number, 2**63 - (not negative))
    number = (-number if negative else number) % 2**64 if number < 2**64 else 2**64 - 1
    if target < 0 and number >= 2**63:
        return "-" + _in_base(2**64 - number, -target)
    return _in_base(number, abs(target))


def _in_base(number: int, base: int) -> str:
    return (_in_base(number // base, base) if number >= base else "") + _DIGITS[number % base]


@python_function("UBIGINT")
def inet_aton(address: str) -> int | None:
    """Of a short form such as 127.1, the last number is the last byte."""
    if not re.fullmatch(r"([0-9]{0,9}\.){0,3}[0-9]{1,9}", address):
        return None
    *leading, last = (int(part or 0) for part in address.split("."))
    if max([*leading, last]) > 255:
        return None
    return int.from_bytes(bytes(leading).ljust(3, b"\0") + bytes([last]))


@python_function("BLOB")
def inet6_aton(address: str) -> bytes | None:
    if "%" in address:
        return None
    try:
        return ipaddress.ip_address(re.sub(r"(?<![^.])0{1,2}(?=\d+(\.|$))", "", address)).packed
    except ValueError:
        return None


@python_function("BOOLEAN")
def is_ipv6(address: str) -> bool:
    return len(inet6_aton(address) or b"") == 16


@python_function("VARCHAR")
def inet6_ntoa(packed: bytes) -> str | None:
    dotted = ".".join(map(str, packed[-4:]))
    if len(packed) != 16:
        return dotted if len(packed) == 4 else None
    if packed[:12] == bytes(10) + b"\xff\xff":
        return f"::ffff:{dotted}"
    if packed[:12] == bytes(12) and any(packed[12:14]):
        return f"::{dotted}"
    text = ":".join(f"{int(group, 16):x}" for group in packed.hex(":", 2).split(":"))
    gap = max(re.finditer(r"(^|:)0(:0)*(:|$)", text), key=lambda m: m[0].count("0"), default=None)
    return f"{text[: gap.start()]}::{text[gap.end() :]}" if gap else text


def _not_a_uuid(value: str, function: str) -> SqlError:
    message = f"Incorrect string value: '{value[:128]}' for function {function}"
    return SqlError(Er.WRONG_VALUE_FOR_TYPE, message)


@python_function("BLOB", takes_nulls=True)
def uuid_to_bin(text: str | None, swap: bool | None) -> bytes | None:
    if text is None:
        return None
    if not _UUID.fullmatch(text):
        raise _not_a_uuid(text, "uuid_to_bin")
    data = uuid.UUID(text).bytes
    return data[6:8] + data[4:6] + data[:4] + data[8:] if swap else data


@python_function("VARCHAR", takes_nulls=True)
def bin_to_uuid(data: bytes | None, swap: bool | None) -> str | None:
    if data is None:
        return None
    if len(data) != 16:
        raise _not_a_uuid(data.decode("ascii", "backslashreplace"), "bin_to_uuid")
    return str(uuid.UUID(bytes=data[4:8] + data[2:4] + data[:2] + data[8:] if swap else data))


@python_function("UBIGINT")
def uuid_short(_row: int) -> int:
    """The argument only says how many rows there are."""
    return next(_SHORT_UUIDS)
