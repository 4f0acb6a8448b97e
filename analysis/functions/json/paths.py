"""MySQL's JSON paths: reading one, and finding what it names in a document."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from analysis.base.errors import Er, SqlError
from analysis.base.interruption import checkpoint
from analysis.functions.json.documents import InvalidJsonError, Json, ordered_keys, parse, quote


@dataclass(frozen=True, slots=True)
class Member:
    key: str | None  # None: every member


@dataclass(frozen=True, slots=True)
class Cell:
    index: int  # negative from the end: `last` is -1

    def position(self, length: int) -> int:
        return self.index if self.index >= 0 else length + self.index


@dataclass(frozen=True, slots=True)
class Cells:
    first: Cell = Cell(0)
    last: Cell = Cell(-1)
    wraps: bool = True  # a range takes a non-array for an array of one; [*] does not


@dataclass(frozen=True, slots=True)
class Descendants:
    pass


Leg: TypeAlias = Member | Cell | Cells | Descendants
Path: TypeAlias = tuple[Leg, ...]
Location: TypeAlias = tuple[str | int, ...]

EVERY_CELL = Cells(wraps=False)
_LARGEST_INDEX = 2**32 - 1
_NAME = r"(?:[^\W\d]|\$)[\w$]*"
_INDEX = r"\d+|last(?:\s*-\s*\d+)?"
_LEG = re.compile(
    rf"""\s*(?: \.\s*(?: (?P<name>{_NAME}) | (?P<quoted>"(?:[^"\\]|\\.)*") | (?P<members>\*) )
              | \[\s*(?: (?P<first>{_INDEX}) (?:\s+to\s+(?P<last>{_INDEX}))? | (?P<cells>\*) )\s*\]
              | \*\*(?=\s*[.\[]) )""",
    re.VERBOSE,
)


@functools.lru_cache(maxsize=256)
def parse_path(text: str) -> Path:
    text = text.rstrip()
    position = len(text) - len(text.lstrip()) + 1
    if text[position - 1 : position] != "$":
        raise _invalid(position)
    legs = []
    while position < len(text):
        match = _LEG.match(text, position)
        if match is None:
            raise _invalid(position + 1)
        legs.append(_leg(match))
        position = match.end()
    return tuple(legs)


def _invalid(position: int) -> SqlError:
    return SqlError(
        Er.INVALID_JSON_PATH,
        f"Invalid JSON path expression. The error is around character position {position}.",
    )


def _leg(match: re.Match[str]) -> Leg:
    if match["name"] or match["members"]:
        return Member(match["name"])
    if match["quoted"]:
        try:
            return Member(str(parse(match["quoted"])))
        except InvalidJsonError:
            raise _invalid(match.end()) from None
    if not match["first"]:
        return EVERY_CELL if match["cells"] else Descendants()
    first = _cell(match, "first")
    if not match["last"]:
        return first
    last = _cell(match, "last")
    if (first.index < 0) == (last.index < 0) and first.index > last.index:
        raise _invalid(match.end())
    return Cells(first, last)


def _cell(match: re.Match[str], group: str) -> Cell:
    number = int(re.sub(r"\D", "", match[group])[:20] or 0)
    if number > _LARGEST_INDEX:
        raise _invalid(match.start(group))
    return Cell(-1 - number if match[group].startswith("last") else number)


def names_many(path: Path) -> bool:
    return any(isinstance(leg, Cells | Descendants) or leg == Member(None) for leg in path)


def parse_single_path(text: str) -> Path:
    """A path that must name one place."""
    path = parse_path(text)
    if names_many(path):
        raise SqlError(
            Er.INVALID_JSON_PATH_WILDCARD,
            "In this situation, path expressions may not contain the * and ** tokens "
            "or an array range.",
        )
    return path


def locate(document: Json, path: Path) -> dict[Location, Json]:
    """Each place that the path names, once, with its value."""
    found: dict[Location, Json] = {(): document}
    for leg in path:
        found = {
            (*location, *step): child
            for location, value in found.items()
            for step, child in _follow(value, leg)
        }
    return found


def find(document: Json, path: Path) -> list[Json]:
    return list(locate(document, path).values())


def _follow(value: Json, leg: Leg) -> Iterator[tuple[Location, Json]]:
    checkpoint()
    if isinstance(leg, Descendants):
        yield from descendants(value)
    elif isinstance(leg, Member):
        if isinstance(value, dict):
            keys = ordered_keys(value) if leg.key is None else [leg.key]
            yield from (((key,), value[key]) for key in keys if key in value)
    elif isinstance(value, list):
        yield from (((index,), value[index]) for index in _indexes(leg, len(value)))
    elif leg != EVERY_CELL and _indexes(leg, 1):
        yield (), value


def _indexes(leg: Cell | Cells, length: int) -> range:
    first, last = (leg, leg) if isinstance(leg, Cell) else (leg.first, leg.last)
    return range(max(first.position(length), 0), min(last.position(length) + 1, length))


def descendants(value: Json, location: Location = ()) -> Iterator[tuple[Location, Json]]:
    """The value itself, then all that is inside it."""
    yield location, value
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from descendants(item, (*location, index))
    elif isinstance(value, dict):
        for key in ordered_keys(value):
            yield from descendants(value[key], (*location, key))


def spell(location: Location) -> str:
    return "$" + "".join(map(_spell_step, location))


def _spell_step(step: str | int) -> str:
    if isinstance(step, int):
        return f"[{step}]"
    return "." + (step if re.fullmatch(_NAME, step) else quote(step))
