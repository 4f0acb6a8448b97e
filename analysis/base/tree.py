"""Walking and copying trees of frozen dataclasses: the syntax tree and the bound tree alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar, cast

from analysis.base.interruption import checkpoint

N = TypeVar("N", bound="Node")


@dataclasses.dataclass(frozen=True, slots=True)
class Node:
    """Its children are the nodes in its fields, directly or in tuples."""


class Abridged(tuple[N, ...]):
    """A node and then many constants of one form. A walk sees the first constant for them all."""

    __slots__ = ()


def _field_names(node: Node) -> tuple[str, ...]:
    return node.__match_args__


def _collect(values: Iterable[object], found: list[Node]) -> list[Node]:
    for value in values:
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple) and value:
            _collect(value[:2] if type(value) is Abridged else value, found)
    return found


def children(node: Node) -> list[Node]:
    checkpoint()
    return _collect([getattr(node, name) for name in _field_names(node)], [])


def walk(root: Node, enter: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yield parents before children, going below only the nodes that `enter` accepts."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        if enter is None or enter(node):
            pending.extend(reversed(children(node)))


def find(root: Node, kind: type[N]) -> Iterator[N]:
    return (node for node in walk(root) if isinstance(node, kind))


def rewrite(root: N, replacement: Callable[[Node], Node | None]) -> N:
    """Copy the tree top down. A node that gets a replacement is not looked into."""

    def visit(value: Any) -> Any:
        if type(value) is Abridged and visit(value[1]) is value[1]:
            first = visit(value[0])
            return value if first is value[0] else Abridged((first, *value[1:]))
        if isinstance(value, tuple):
            items = [visit(item) for item in value]
            same = all(new is old for new, old in zip(items, value, strict=True))
            return value if same else tuple(items)
        if not isinstance(value, Node):
            return value
        checkpoint()
        if (replaced := replacement(value)) is not None:
            return replaced
        changes: dict[str, Any] = {}
        for name in _field_names(value):
            old = getattr(value, name)
            if (new := visit(old)) is not old:
                changes[name] = new
        return dataclasses.replace(value, **changes) if changes else value

    return cast(N, visit(root))
