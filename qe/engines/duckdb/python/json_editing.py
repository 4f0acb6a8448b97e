"""JSON functions that make a changed copy of a document."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from analysis.base.errors import Er, SqlError
from analysis.functions.json.documents import Json, dump, load
from analysis.functions.json.paths import Cell, Location, Member, Path, locate, parse_single_path
from qe.engines.duckdb.python_functions import python_function


class Draft:
    """A document being changed in place."""

    def __init__(self, text: str) -> None:
        self._box = [load(text)]  # so that the root has a parent too

    def text(self) -> str:
        return dump(self._box[0])

    def replace(self, path: Path, value: Json) -> None:
        for location, _ in self._at(path):
            self._put(location, value)

    def insert(self, path: Path, value: Json) -> None:
        if self._at(path):
            return
        leg = path[-1]
        for location, parent in self._at(path[:-1]):
            if isinstance(leg, Cell):
                self._put(location, _with_item(_as_list(parent), leg, value))
            elif isinstance(leg, Member) and leg.key is not None and isinstance(parent, dict):
                parent[leg.key] = value

    def set(self, path: Path, value: Json) -> None:
        (self.replace if self._at(path) else self.insert)(path, value)

    def append(self, path: Path, value: Json) -> None:
        for location, old in self._at(path):
            self._put(location, [*_as_list(old), value])

    def insert_item(self, path: Path, value: Json) -> None:
        if not path or not isinstance(cell := path[-1], Cell):
            raise SqlError(
                Er.INVALID_JSON_PATH_ARRAY_CELL,
                "A path expression is not a path to a cell in an array.",
            )
        for location, parent in self._at(path[:-1]):
            if isinstance(parent, list):
                self._put(location, _with_item(parent, cell, value))

    def remove(self, path: Path) -> None:
        if not path:
            raise SqlError(
                Er.JSON_VACUOUS_PATH, "The path expression '$' is not allowed in this context."
            )
        for location, _ in self._at(path):
            if location:
                del self._parent(location)[location[-1]]

    def _at(self, path: Path) -> list[tuple[Location, Json]]:
        return list(locate(self._box[0], path).items())

    def _put(self, location: Location, value: Json) -> None:
        self._parent(location)[location[-1] if location else 0] = value

    def _parent(self, location: Location) -> Any:
        parent: Any = self._box
        for step in (0, *location)[:-1]:
            parent = parent[step]
        return parent


def _as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else [value]


def _with_item(items: list[Json], cell: Cell, value: Json) -> list[Json]:
    position = max(cell.position(len(items)), 0)
    return [*items[:position], value, *items[position:]]


_EDITS: dict[str, Callable[[Draft, Path, Json], None]] = {
    "JSON_SET": Draft.set,
    "JSON_INSERT": Draft.insert,
    "JSON_REPLACE": Draft.replace,
    "JSON_ARRAY_APPEND": Draft.append,
    "JSON_ARRAY_INSERT": Draft.insert_item,
}


@python_function("VARCHAR", enlarges=True)
def json_edit(function: str, document: str, *pairs: str) -> str:
    draft = Draft(document)
    for path, value in zip(pairs[::2], pairs[1::2], strict=True):
        _EDITS[function](draft, parse_single_path(path), load(value))
    return draft.text()


@python_function("VARCHAR")
def json_remove(document: str, *paths: str) -> str:
    draft = Draft(document)
    for path in paths:
        draft.remove(parse_single_path(path))
    return draft.text()


@python_function("VARCHAR", enlarges=True)
def json_merge_preserve(*documents: str) -> str:
    return dump(functools.reduce(_merged, map(load, documents)))


def _merged(left: Json, right: Json) -> Json:
    if not (isinstance(left, dict) and isinstance(right, dict)):
        return _as_list(left) + _as_list(right)
    return left | right | {key: _merged(left[key], right[key]) for key in left.keys() & right}


@python_function("VARCHAR", takes_nulls=True, enlarges=True)
def json_merge_patch(document: str | None, *patches: str | None) -> str | None:
    for patch in patches:
        if patch is None or not patch.startswith("{"):  # replaces even an unknown document
            document = patch
        elif document is not None:
            document = dump(_patched(load(document), load(patch)))
    return document


def _patched(target: Json, patch: Json) -> Json:
    if not isinstance(patch, dict):
        return patch
    members = target if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            members.pop(key, None)
        else:
            members[key] = _patched(members.get(key), value)
    return members


@python_function("VARCHAR", enlarges=True)
def json_object(*pairs: str) -> str:
    return dump(dict(zip(pairs[::2], map(load, pairs[1::2]), strict=True)))
