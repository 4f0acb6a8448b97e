"""Quoting, and the choice of the function that prints a node."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from analysis.base.tree import Node
from analysis.syntax import nodes

N = TypeVar("N", bound=Node)

_PRINTERS: dict[type[Node], Callable[[Any], str]] = {}
_STRING_ESCAPES = str.maketrans(
    {"\\": "\\\\", "'": "''", "\0": "\\0", "\n": "\\n", "\r": "\\r", "\x1a": "\\Z"}
)
_PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    return "'" + text.translate(_STRING_ESCAPES) + "'"


def to_sql(node: Node) -> str:
    return _PRINTERS[node.__class__](node)


def comma_separated(items: Iterable[Node]) -> str:
    return ", ".join([to_sql(item) for item in items])


def name_list(names: Iterable[str]) -> str:
    return f"({', '.join(map(quote_name, names))})"


def order_by_sql(items: tuple[nodes.OrderItem, ...]) -> str:
    return f"ORDER BY {comma_separated(items)}" if items else ""


def spaced(*parts: object) -> str:
    """Join the parts that are text, so that `flag and "WORD"` can be one of them."""
    return " ".join([part for part in parts if part and isinstance(part, str)])


def prints(printer: Callable[[N], str]) -> Callable[[N], str]:
    """Register a printer for the class that its `node` is annotated with."""
    _PRINTERS[printer.__annotations__["node"]] = printer
    return printer


def clause(keyword: str, node: Node | None) -> str:
    return f"{keyword} {to_sql(node)}" if node else ""


def word(name: str) -> str:
    return name if _PLAIN_WORD.fullmatch(name) else quote_name(name)
