"""JSON functions that read. Documents arrive in MySQL's text form, already validated."""

from __future__ import annotations

import re
import struct
from decimal import Decimal

from analysis.base.errors import Er, SqlError
from analysis.base.interruption import checkpoint
from analysis.functions.json import documents, paths
from analysis.functions.json.documents import Json, dump, load
from qe.engines.duckdb.python_functions import python_function


@python_function("VARCHAR")
def json_parse(text: str, code: str, complaint: str) -> str:
    return documents.normalize(text, Er[code], complaint)


@python_function("VARCHAR")
def json_respell(text: str) -> str:
    return dump(documents.parse(text))


@python_function("VARCHAR")
def json_reorder(text: str) -> str:
    return dump(load(text))


@python_function("BOOLEAN")
def json_valid(text: str) -> bool:
    try:
        documents.parse(text)
    except documents.InvalidJsonError:
        return False
    return True


@python_function("VARCHAR")
def json_extract(document: str, *texts: str) -> str | None:
    root, wanted = load(document), [paths.parse_path(text) for text in texts]
    found = [value for path in wanted for value in paths.find(root, path)]
    if not found:
        return None
    return dump(found if len(wanted) > 1 or paths.names_many(wanted[0]) else found[0])


@python_function("VARCHAR")
def json_extract_one(document: str, path: str) -> str | None:
    found = paths.find(load(document), paths.parse_single_path(path))
    return dump(found[0]) if found else None


@python_function("VARCHAR")
def json_match_or_list(document: str, path: str) -> str | None:
    found = paths.find(load(document), paths.parse_path(path))
    return dump(found if len(found) > 1 else found[0]) if found else None


@python_function("VARCHAR[]")
def json_matches(document: str, path: str) -> list[str]:
    return [dump(value) for value in paths.find(load(document), paths.parse_path(path))]


@python_function("BIGINT")
def json_depth(document: str) -> int:
    return documents.depth(load(document))


@python_function("VARCHAR", enlarges=True)
def json_pretty(document: str) -> str:
    return documents.pretty(load(document))


@python_function("BIGINT")
def json_storage_size(document: str) -> int:
    """In MySQL's binary format, which is not how Portico stores it."""
    return 1 + _binary_size(load(document))


def _binary_size(value: Json) -> int:
    if isinstance(value, list | dict):
        small = _container_size(value, 2)
        return small if small < 2**16 else _container_size(value, 4)
    if isinstance(value, str):
        size = len(value.encode())
        return size + max(-(-size.bit_length() // 7), 1)
    if value is None or isinstance(value, bool):
        return 1
    bits = max(value, ~value).bit_length() if isinstance(value, int) else 64
    return 2 if bits < 16 else 4 if bits < 32 else 8


def _container_size(container: list[Json] | dict[str, Json], width: int) -> int:
    """`width` is that of an offset. A number or a literal that fits takes its offset's place."""
    values = container if isinstance(container, list) else container.values()
    keys = () if isinstance(container, list) else container
    size = 2 * width + sum(width + 2 + len(key.encode()) for key in keys)
    for value in values:
        own = _binary_size(value)
        size += 1 + width + (own if own > width or isinstance(value, str | list | dict) else 0)
    return size


@python_function("BOOLEAN")
def json_contains(target: str, candidate: str) -> bool:
    return _contains(load(target), load(candidate))


def _contains(target: Json, candidate: Json) -> bool:
    checkpoint()
    if isinstance(target, dict):
        return isinstance(candidate, dict) and all(
            key in target and _contains(target[key], value) for key, value in candidate.items()
        )
    if isinstance(target, list):
        return all(
            any(_contains(item, wanted) for item in target) for wanted in _as_list(candidate)
        )
    return _key(target) == _key(candidate)


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


@python_function("BOOLEAN")
def json_overlaps(left: str, right: str) -> bool:
    first, second = load(left), load(right)
    if isinstance(first, dict) and isinstance(second, dict):
        return any(_key(first[name]) == _key(second[name]) for name in first.keys() & second)
    return not set(map(_key, _as_list(first))).isdisjoint(map(_key, _as_list(second)))


def _wants_all(mode: str, function: str) -> bool:
    if mode.lower() not in ("one", "all"):
        raise SqlError(
            Er.JSON_BAD_ONE_OR_ALL_ARG,
            f"The oneOrAll argument to {function} may take these values: 'one' or 'all'.",
        )
    return mode.lower() == "all"


@python_function("BOOLEAN")
def json_contains_path(document: str, mode: str, *texts: str) -> bool:
    root, quantifier = load(document), all if _wants_all(mode, "json_contains_path") else any
    return quantifier(paths.find(root, paths.parse_path(text)) for text in texts)


@python_function("VARCHAR")
def json_search(document: str, mode: str, pattern: str, escape: str, *texts: str) -> str | None:
    root, wants_all = load(document), _wants_all(mode, "json_search")
    pieces = _like_pieces(pattern, escape)
    starts = {start for text in texts for start in paths.locate(root, paths.parse_path(text))}
    found: list[Json] = [
        paths.spell(location)
        for location, value in paths.descendants(root)
        if isinstance(value, str)
        and any(location[:size] in starts for size in range(len(location) + 1))
        and _is_like(value, pieces)
    ]
    if not found:
        return None
    return dump(found if wants_all and len(found) > 1 else found[0])


def _like_pieces(pattern: str, escape: str) -> list[str]:
    """The regular expressions between a LIKE pattern's percent signs."""
    if len(escape) > 1:
        raise SqlError(Er.WRONG_ARGUMENTS, "Incorrect arguments to ESCAPE")
    pieces = [r"\A"]
    for token in re.findall(re.escape(escape or "\\") + ".|.", pattern, re.DOTALL):
        if token == "%":
            pieces.append("")
        else:
            pieces[-1] += "." if token == "_" else re.escape(token[-1])
    pieces[-1] += r"\Z"
    return pieces


def _is_like(text: str, pieces: list[str]) -> bool:
    # Atomic groups keep each piece at its first match, so there is no backtracking.
    return re.match("".join(f"(?>.*?{piece})" for piece in pieces), text, re.DOTALL) is not None


@python_function("BLOB")
def json_key(document: str) -> bytes:
    return _key(load(document))


def _key(value: Json) -> bytes:
    """Bytes that compare as the values do. The first is the rank of the value's type."""
    if value is None:
        return b"1"
    if isinstance(value, bool):
        return b"61" if value else b"60"
    if isinstance(value, str):
        return b"3" + value.encode().replace(b"\0", b"\0\1") + b"\0\0"
    if isinstance(value, dict):
        members = (_key(name) + _key(value[name]) for name in documents.ordered_keys(value))
        return b"4" + len(value).to_bytes(4) + b"".join(members)
    if isinstance(value, list):
        return b"5" + b"".join(map(_key, value)) + b"0"
    return b"2" + _number_key(value)


def _number_key(value: int | float | Decimal) -> bytes:
    nearest = float(value) + 0.0  # no negative zero
    bits = int.from_bytes(struct.pack(">d", nearest))
    ordered = bits ^ (2**64 - 1 if nearest < 0 else 2**63)
    excess = value - int(nearest) if isinstance(value, int) else 0  # of integers past 2**53
    return ordered.to_bytes(8) + (excess + 2**127).to_bytes(16)


python_function("VARCHAR", name="json_quote")(documents.quote)
