"""Bound expressions as text, in the user's names."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable

from analysis.base.tree import Node, walk
from analysis.base.types import Kind, SqlType
from analysis.bound import expressions as e
from analysis.bound import queries as q
from analysis.bound.expressions import Column, Expr, SortKey
from analysis.syntax.declared_types import describe
from analysis.syntax.printer import quote_string
from analysis.values.temporal import format_time

_CONNECTIVES = {"and": " AND ", "or": " OR "}


def type_text(type: SqlType) -> str:
    return {Kind.BOOL: "boolean", Kind.NULL: "null"}.get(type.kind) or describe(type)


class Wording:
    """Names the columns and numbers the subqueries of one tree."""

    def __init__(self, root: Node) -> None:
        self._names: dict[Column, str] = {}
        self._computed: dict[Column, Expr] = {}
        self._numbers: dict[int, int] = {}
        self._shared: tuple[str, ...] = ()
        self.columns: dict[int, Column] = {}
        for node in walk(root):
            self._learn(node)

    def _learn(self, node: Node) -> None:
        match node:
            case q.TableScan() | q.GivenRows() | q.CteScan():
                self._qualify(node.alias, q.source_columns(node))
            case q.Derived():
                self._qualify(node.alias, node.query.columns)
            case q.Unnest():
                self._names |= {node.element: "element", node.position: "position"}
            case q.Computed():
                self._computed[node.column] = node.expr
                self.columns[node.column.id] = node.column
            case q.Query():
                self.columns.update((column.id, column) for column in node.columns)
                if isinstance(node, q.Select):
                    self._computed.update(zip(node.columns, node.items, strict=True))
                    self._qualify("", (c for c in node.columns if c not in self._names))
            case e.ScalarSubquery() | e.Exists() | e.Quantified():
                self._numbers.setdefault(id(node.query), len(self._numbers) + 1)

    def _qualify(self, alias: str, columns: Iterable[Column]) -> None:
        for column in columns:
            self.columns[column.id] = column
            if column.name:
                self._names[column] = f"{alias}.{column.name}" if alias else column.name

    def subquery_name(self, query: q.Query) -> str:
        return f"Subquery #{self._numbers[id(query)]}"

    def column(self, column: Column) -> str:
        if column in self._names:
            return self._names[column]
        if column in self._computed:
            return self.operand(self._computed[column])
        return column.name or f"column {column.id}"

    def listed(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(self.expression, exprs))

    def output(self, column: Column, expr: Expr) -> str:
        text = self.expression(expr)
        is_plain = not column.name or column.name in (text, text.rpartition(".")[2])
        return text if is_plain else f"{text} AS {column.name}"

    def sort_keys(self, keys: Iterable[SortKey]) -> str:
        def text(key: SortKey) -> str:
            is_usual = key.nulls_first != key.descending
            nulls = "" if is_usual else f" NULLS {'FIRST' if key.nulls_first else 'LAST'}"
            return self.expression(key.expr) + " DESC" * key.descending + nulls

        return ", ".join(map(text, keys))

    def operand(self, expr: Expr) -> str:
        text = self.expression(expr)
        return f"({text})" if _is_infix(expr) or isinstance(expr, e.Quantified) else text

    def expression(self, expr: Expr) -> str:
        match expr:
            case e.ColumnRef():
                return self.column(expr.column)
            case e.Literal():
                return _literal(expr)
            case e.Call() if _is_infix(expr):
                between = _CONNECTIVES.get(expr.name, f" {expr.name} ")
                return between.join(map(self.operand, expr.arguments))
            case e.Call():
                return f"{expr.name}({self.listed(expr.arguments)})"
            case e.Cast():
                return f"CAST({self.expression(expr.operand)} AS {type_text(expr.type)})"
            case e.Case():
                return self._case(expr)
            case e.Aggregate():
                return self._aggregate(expr)
            case e.ScalarSubquery():
                return self.subquery_name(expr.query)
            case e.Exists():
                return f"EXISTS {self.subquery_name(expr.query)}"
            case e.Quantified():
                test = f"{expr.operator} {expr.quantifier}"
                return f"{self.operand(expr.operand)} {test} {self.subquery_name(expr.query)}"
            case e.Let():
                return self._let(expr)
            case e.Shared():
                return self._shared[expr.index]
            case e.Lambda():
                names = ", ".join(column.name for column in expr.parameters)
                return f"({names}) -> {self.expression(expr.body)}"
        return "?"

    def _case(self, case: e.Case) -> str:
        branches = "".join(
            f"WHEN {self.expression(condition)} THEN {self.expression(value)} "
            for condition, value in case.branches
        )
        return f"CASE {branches}ELSE {self.expression(case.otherwise)} END"

    def _let(self, let: e.Let) -> str:
        names = tuple(f"${number}" for number in range(1, len(let.values) + 1))
        values = [
            f"{name} = {self.expression(v)}" for name, v in zip(names, let.values, strict=True)
        ]
        outer, self._shared = self._shared, names
        body = self.expression(let.body)
        self._shared = outer
        return f"(LET {', '.join(values)} IN {body})"

    def _aggregate(self, call: e.Aggregate) -> str:
        arguments = self.listed(call.arguments) or ("*" if call.name == "count" else "")
        order = f" ORDER BY {self.sort_keys(call.order_by)}" if call.order_by else ""
        text = f"{call.name}({'DISTINCT ' * call.distinct}{arguments}{order})"
        return f"{text} OVER ({self._window(call.over)})" if call.over else text

    def _window(self, window: e.Window) -> str:
        parts = []
        if window.partition_by:
            parts.append(f"PARTITION BY {self.listed(window.partition_by)}")
        if window.order_by:
            parts.append(f"ORDER BY {self.sort_keys(window.order_by)}")
        if frame := window.frame:
            parts.append(
                f"{frame.unit} BETWEEN {self._end(frame.start)} AND {self._end(frame.end)}"
            )
        return " ".join(parts)

    def _end(self, bound: e.FrameBound) -> str:
        if bound.side == "CURRENT":
            return "CURRENT ROW"
        offset = self.expression(bound.offset) if bound.offset else "UNBOUNDED"
        return " ".join(filter(None, (offset, bound.unit, bound.side)))


def _is_infix(expr: Expr) -> bool:
    if not isinstance(expr, e.Call) or len(expr.arguments) < 2:
        return False
    return expr.name in _CONNECTIVES or not expr.name[0].isalpha()


def _literal(literal: e.Literal) -> str:
    match literal.value:
        case None:
            return "NULL"
        case bool(value):
            return "TRUE" if value else "FALSE"
        case bytes(value):
            return f"X'{value.hex().upper()}'"
        case int(value) if literal.type.kind is Kind.TIME:
            return quote_string(format_time(value, literal.type.scale))
        case str() | dt.date():
            return quote_string(str(literal.value))
    return str(literal.value)
