"""Trees as lines of text, or as JSON."""

from __future__ import annotations

from collections.abc import Iterator

from qe.engines.engine import PlanNode

# Users' names and strings must not start a line of their own.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(32), 127)}


def lines(node: PlanNode, first: str = "", rest: str = "") -> Iterator[str]:
    """`first` goes before the node's own line, and `rest` before all that follow."""
    yield (first + node.operator + _figures(node)).translate(_CONTROLS)
    margin = rest + ("|  " if node.children else "   ")
    for name, value in node.details.items():
        if value:
            yield f"{margin}{name}={value}".translate(_CONTROLS)
    for child in node.children:
        yield from lines(
            child, rest + "+- ", rest + ("   " if child is node.children[-1] else "|  ")
        )


def _figures(node: PlanNode) -> str:
    figures = []
    if node.estimated_rows is not None:
        figures.append(f"estimated rows={node.estimated_rows}")
    if node.rows is not None:
        figures.append(f"rows={node.rows}")
    if node.milliseconds is not None:
        figures.append(f"time={node.milliseconds:.3f} ms")
    return f" ({', '.join(figures)})" if figures else ""


def document(node: PlanNode) -> dict[str, object]:
    fields = {
        "operator": node.operator,
        "details": {name: value for name, value in node.details.items() if value},
        "estimated_rows": node.estimated_rows,
        "rows": node.rows,
        "milliseconds": node.milliseconds,
        "children": list(map(document, node.children)),
    }
    return {name: value for name, value in fields.items() if value is not None}
