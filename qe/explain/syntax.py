"""EXPLAIN AST: the syntax tree."""

from __future__ import annotations

import dataclasses
from enum import Enum

from analysis.base.tree import Node
from analysis.syntax import nodes
from analysis.syntax.printer import to_sql
from qe.engines.engine import PlanNode

_LEAVES = (nodes.Literal, nodes.ColumnName, nodes.TableName, nodes.TypeName)


def syntax_tree(node: Node, role: str = "") -> PlanNode:
    """Each node is named by its class, after the field of its parent that holds it."""
    title = f"{role}: {type(node).__name__}" if role else type(node).__name__
    if isinstance(node, _LEAVES):
        return PlanNode(f"{title} {to_sql(node)}")
    tree = PlanNode(title)
    for field in dataclasses.fields(node):
        value = getattr(node, field.name)
        if field.compare and field.repr and value != field.default:
            _add(tree, field.name, value)
    return tree


def _add(tree: PlanNode, role: str, value: object) -> None:
    if isinstance(value, Node):
        tree.children.append(syntax_tree(value, role))
    elif isinstance(value, tuple):
        for item in value:
            _add(tree, role, item)
    elif value is not None:
        text = value.name if isinstance(value, Enum) else str(value)
        tree.details[role] = f"{tree.details[role]}, {text}" if role in tree.details else text
