"""Syntax trees back to text that parses to an equal tree in the default sql_mode."""

from __future__ import annotations

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import singledispatch

from analysis.syntax import nodes
from analysis.syntax.nodes import Expr, LiteralKind, Word
from analysis.syntax.rules.expressions import ARITHMETIC, COMPARISONS
from analysis.tree import Node

_STRING_ESCAPES = str.maketrans(
    {"\\": "\\\\", "'": "''", "\0": "\\0", "\n": "\\n", "\r": "\\r", "\x1a": "\\Z"}
)
_PLAIN_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    return "'" + text.translate(_STRING_ESCAPES) + "'"


def to_sql(node: Node) -> str:
    # Not `_print(node)`: its wrapper would take C stack at each level of a deep tree.
    return _print.dispatch(node.__class__)(node)


def comma_separated(items: Iterable[Node]) -> str:
    return ", ".join([to_sql(item) for item in items])


def name_list(names: Iterable[str]) -> str:
    return f"({', '.join(map(quote_name, names))})"


def order_by_sql(items: tuple[nodes.OrderItem, ...]) -> str:
    return f"ORDER BY {comma_separated(items)}" if items else ""


def spaced(*parts: str | bool | None) -> str:
    """Join the parts that are text, so that `flag and "WORD"` can be one of them."""
    return " ".join([part for part in parts if part and isinstance(part, str)])


@singledispatch
def _print(node: Node) -> str:
    raise TypeError(f"{type(node).__name__} is not syntax")


def _clause(keyword: str, node: Node | None) -> str:
    return f"{keyword} {to_sql(node)}" if node else ""


def _word(name: str) -> str:
    return name if _PLAIN_WORD.fullmatch(name) else quote_name(name)


# Precedence


class _Level(IntEnum):
    ASSIGNMENT = 0
    OR = 1
    XOR = 2
    AND = 3
    NOT = 4
    TRUTH_TEST = 5
    COMPARISON = 6
    PREDICATE = 7
    ARITHMETIC = 8  # and the levels above it, by the operator's strength
    PREFIX = 20
    POSTFIX = 21


_BINARY_LEVELS: dict[str, int] = {
    "XOR": _Level.XOR,
    **dict.fromkeys(COMPARISONS, _Level.COMPARISON),
    **dict.fromkeys(("REGEXP", "SOUNDS LIKE", "MEMBER OF"), _Level.PREDICATE),
    **{operator: _Level.ARITHMETIC + strength for operator, strength in ARITHMETIC.items()},
}


def _level(node: Expr) -> int:
    match node:
        case nodes.Assign() | nodes.Binary(left=nodes.Interval()):
            return _Level.ASSIGNMENT
        case nodes.Binary():
            return _BINARY_LEVELS.get(node.operator, _Level.POSTFIX)
        case nodes.Logical():
            return _Level[node.operator]
        case nodes.Unary():
            return _Level.NOT if node.operator == "NOT" else _Level.PREFIX
        case nodes.Is():
            return _Level.COMPARISON if node.value == "NULL" else _Level.TRUTH_TEST
        case nodes.Quantified():
            return _Level.COMPARISON
        case nodes.Between() | nodes.InList() | nodes.Like():
            return _Level.PREDICATE
    return _Level.POSTFIX


def _operand(node: Expr, weakest: int) -> str:
    return to_sql(node) if _level(node) >= weakest else f"({to_sql(node)})"


# Names, types and literals


@_print.register
def _table_name(node: nodes.TableName) -> str:
    parts = (node.catalog, node.database, node.name)
    return ".".join(quote_name(part) for part in parts if part is not None)


@_print.register
def _column_name(node: nodes.ColumnName) -> str:
    return (f"{to_sql(node.table)}." if node.table else "") + quote_name(node.name)


@_print.register
def _star(node: nodes.Star) -> str:
    star = f"{to_sql(node.table)}.*" if node.table else "*"
    return f"{star} EXCEPT {name_list(node.excluded)}" if node.excluded else star


@_print.register
def _type_name(node: nodes.TypeName) -> str:
    if node.element:
        return f"{node.name}<{to_sql(node.element)}>"
    sizes = [str(size) for size in (node.length, node.scale) if size is not None]
    details = ",".join(sizes or map(quote_string, node.members))
    return spaced(
        f"{node.name}({details})" if details else node.name,
        node.unsigned and "UNSIGNED",
        node.zerofill and "ZEROFILL",
        node.charset is not None and f"CHARACTER SET {quote_name(node.charset)}",
        node.binary and "BINARY",
        node.collation is not None and f"COLLATE {quote_name(node.collation)}",
    )


@_print.register
def _literal(node: nodes.Literal) -> str:
    introducer = f"_{node.charset}" if node.charset else ""
    match node.kind:
        case LiteralKind.NULL:
            return "NULL"
        case LiteralKind.BOOLEAN:
            return "TRUE" if node.text == "1" else "FALSE"
        case LiteralKind.STRING:
            return introducer + quote_string(node.text)
        case LiteralKind.HEX:
            return spaced(introducer, f"X'{node.text}'")
        case LiteralKind.BITS:
            return spaced(introducer, f"b'{node.text}'")
        case LiteralKind.DATE | LiteralKind.TIME | LiteralKind.TIMESTAMP:
            return f"{node.kind.name} {quote_string(node.text)}"
    return node.text


@_print.register
def _placeholder(_node: nodes.Placeholder) -> str:
    return "?"


@_print.register
def _default(node: nodes.Default) -> str:
    return f"DEFAULT({to_sql(node.column)})" if node.column else "DEFAULT"


@_print.register
def _user_variable(node: nodes.UserVariable) -> str:
    return f"@{_word(node.name)}"


@_print.register
def _system_variable(node: nodes.SystemVariable) -> str:
    return f"@@{node.scope}.{_word(node.name)}" if node.scope else f"@@{_word(node.name)}"


# Operators


@_print.register
def _assign(node: nodes.Assign) -> str:
    return f"@{_word(node.name)} := {to_sql(node.value)}"


@_print.register
def _unary(node: nodes.Unary) -> str:
    operand = _operand(node.operand, _level(node))
    apart = node.operator.isalpha() or operand.startswith("-")
    return f"{node.operator} {operand}" if apart else node.operator + operand


@_print.register
def _binary(node: nodes.Binary) -> str:
    operator, level = node.operator, _level(node)
    if operator == "||":  # which is OR in the default mode
        return to_sql(nodes.Call("CONCAT", (node.left, node.right)))
    if operator in ("->", "->>"):
        return f"{to_sql(node.left)} {operator} {to_sql(node.right)}"
    if isinstance(node.left, nodes.Interval):
        return f"{to_sql(node.left)} + {_operand(node.right, _Level.NOT)}"
    left = _operand(node.left, level + (level == _Level.PREDICATE))
    if operator == "MEMBER OF":
        return f"{left} MEMBER OF ({_operand(node.right, _Level.PREFIX)})"
    return f"{left} {operator} {_operand(node.right, level + 1)}"


@_print.register
def _logical(node: nodes.Logical) -> str:
    weakest = _level(node) + 1
    return f" {node.operator} ".join([_operand(item, weakest) for item in node.operands])


@_print.register
def _is(node: nodes.Is) -> str:
    return f"{_operand(node.operand, _Level.COMPARISON)} IS {node.value}"


@_print.register
def _between(node: nodes.Between) -> str:
    value, low, high = (_operand(x, _Level.ARITHMETIC) for x in (node.operand, node.low, node.high))
    return f"{value} BETWEEN {low} AND {high}"


@_print.register
def _in_list(node: nodes.InList) -> str:
    return f"{_operand(node.operand, _Level.ARITHMETIC)} IN ({comma_separated(node.items)})"


@_print.register
def _like(node: nodes.Like) -> str:
    escape = node.escape and f"ESCAPE {_operand(node.escape, _Level.PREFIX)}"
    pattern = _operand(node.pattern, _Level.PREFIX)
    return spaced(_operand(node.operand, _Level.ARITHMETIC), "LIKE", pattern, escape)


@_print.register
def _quantified(node: nodes.Quantified) -> str:
    left = _operand(node.operand, _Level.COMPARISON)
    return f"{left} {node.operator} {node.quantifier} ({to_sql(node.query)})"


@_print.register
def _collate(node: nodes.Collate) -> str:
    return f"{_operand(node.operand, _Level.POSTFIX)} COLLATE {quote_name(node.collation)}"


# Operands


@_print.register
def _row(node: nodes.Row) -> str:
    return f"({comma_separated(node.items)})"


@_print.register
def _array(node: nodes.Array) -> str:
    return f"[{comma_separated(node.items)}]"


@_print.register
def _lambda(node: nodes.Lambda) -> str:
    return f"{name_list(node.parameters)} -> {to_sql(node.body)}"


@_print.register
def _case(node: nodes.Case) -> str:
    branches = [f"WHEN {to_sql(when)} THEN {to_sql(then)}" for when, then in node.branches]
    subject = node.operand and to_sql(node.operand)
    return spaced("CASE", subject, *branches, _clause("ELSE", node.otherwise), "END")


@_print.register
def _cast(node: nodes.Cast) -> str:
    return f"CAST({to_sql(node.operand)} AS {to_sql(node.type)})"


@_print.register
def _interval(node: nodes.Interval) -> str:
    return f"INTERVAL {to_sql(node.value)} {node.unit}"


@_print.register
def _bare_word(node: Word) -> str:
    return node.text


@_print.register
def _subquery(node: nodes.Subquery) -> str:
    return f"({to_sql(node.query)})"


@_print.register
def _exists(node: nodes.Exists) -> str:
    return f"EXISTS ({to_sql(node.query)})"


@_print.register
def _call(node: nodes.Call) -> str:
    inside = spaced(
        node.distinct and "DISTINCT",
        _arguments(node),
        order_by_sql(node.order_by),
        node.separator is not None and f"SEPARATOR {quote_string(node.separator)}",
    )
    return spaced(f"{_word(node.name)}({inside})", _clause("OVER", node.over))


def _arguments(node: nodes.Call) -> str:
    match node.name, node.arguments:
        case "EXTRACT", (Word(unit), value):
            return f"{unit} FROM {to_sql(value)}"
        case "TRIM", (Word(side), what, text):
            return f"{side} {to_sql(what)} FROM {to_sql(text)}"
        case "POSITION", (what, text):
            return f"{_operand(what, _Level.ARITHMETIC)} IN {to_sql(text)}"
        case "CHAR", (*codes, Word(charset)):
            return f"{comma_separated(codes)} USING {quote_name(charset)}"
    return comma_separated(node.arguments)


def _fallbacks(node: nodes.JsonValue | nodes.JsonColumn) -> list[str]:
    return [
        spaced(fallback.action, fallback.default and _operand(fallback.default, _Level.PREFIX), on)
        for fallback, on in ((node.on_empty, "ON EMPTY"), (node.on_error, "ON ERROR"))
        if fallback.action != "NULL"
    ]


@_print.register
def _json_value(node: nodes.JsonValue) -> str:
    path = _operand(node.path, _Level.PREFIX)
    rest = spaced(path, _clause("RETURNING", node.returning), *_fallbacks(node))
    return f"JSON_VALUE({to_sql(node.document)}, {rest})"


# Ordering and windows


@_print.register
def _order_item(node: nodes.OrderItem) -> str:
    nulls = {None: "", True: "NULLS FIRST", False: "NULLS LAST"}[node.nulls_first]
    return spaced(to_sql(node.expr), node.descending and "DESC", nulls)


@_print.register
def _frame_bound(node: nodes.FrameBound) -> str:
    if node.side == "CURRENT":
        return "CURRENT ROW"
    return f"{to_sql(node.offset) if node.offset else 'UNBOUNDED'} {node.side}"


@_print.register
def _frame(node: nodes.Frame) -> str:
    return f"{node.unit} BETWEEN {to_sql(node.start)} AND {to_sql(node.end)}"


@_print.register
def _window(node: nodes.WindowSpec) -> str:
    inside = spaced(
        node.base is not None and quote_name(node.base),
        bool(node.partition_by) and f"PARTITION BY {comma_separated(node.partition_by)}",
        order_by_sql(node.order_by),
        node.frame and to_sql(node.frame),
    )
    return f"({inside})"


# FROM


def _alias(alias: str | None, column_names: tuple[str, ...] = ()) -> str:
    if alias is None:
        return ""
    return spaced("AS", quote_name(alias), bool(column_names) and name_list(column_names))


def _factor(source: nodes.Source) -> str:
    return f"({to_sql(source)})" if isinstance(source, nodes.Join) else to_sql(source)


@_print.register
def _table_ref(node: nodes.TableRef) -> str:
    return spaced(
        to_sql(node.name),
        bool(node.partitions) and f"PARTITION {name_list(node.partitions)}",
        _alias(node.alias),
        bool(node.hinted_indexes) and f"USE INDEX {name_list(node.hinted_indexes)}",
    )


@_print.register
def _derived_table(node: nodes.DerivedTable) -> str:
    query = f"({to_sql(node.query)})"
    return spaced(node.lateral and "LATERAL", query, _alias(node.alias, node.column_names))


@_print.register
def _join(node: nodes.Join) -> str:
    return spaced(
        to_sql(node.left),
        node.natural and "NATURAL",
        node.kind != "INNER" and node.kind,
        "JOIN",
        _factor(node.right),
        _clause("ON", node.on),
        bool(node.using) and f"USING {name_list(node.using)}",
    )


@_print.register
def _json_column(node: nodes.JsonColumn) -> str:
    path = f"PATH {quote_string(node.path)}"
    if node.form == "NESTED":
        return f"NESTED {path} COLUMNS ({comma_separated(node.nested)})"
    if node.type is None:
        return f"{quote_name(node.name)} FOR ORDINALITY"
    exists = node.form == "EXISTS" and "EXISTS"
    return spaced(quote_name(node.name), to_sql(node.type), exists, path, *_fallbacks(node))


@_print.register
def _json_table(node: nodes.JsonTable) -> str:
    columns = f"{quote_string(node.path)} COLUMNS ({comma_separated(node.columns)})"
    return spaced(f"JSON_TABLE({to_sql(node.document)}, {columns})", _alias(node.alias))


@_print.register
def _lateral_view(node: nodes.LateralView) -> str:
    names = f"{quote_name(node.alias)} AS {', '.join(map(quote_name, node.column_names))}"
    return f"{_factor(node.source)} LATERAL VIEW {to_sql(node.generator)} {names}"


# Queries


@_print.register
def _select_item(node: nodes.SelectItem) -> str:
    return spaced(to_sql(node.expr), _alias(node.alias))


@_print.register
def _group_by(node: nodes.GroupBy) -> str:
    if node.sets:
        sets = ", ".join([f"({comma_separated(members)})" for members in node.sets])
        return f"GROUP BY GROUPING SETS ({sets})"
    keys = comma_separated(node.keys)
    if node.form == "CUBE":
        return f"GROUP BY CUBE ({keys})"
    return spaced("GROUP BY", keys, node.form and "WITH ROLLUP")


@_print.register
def _limit(node: nodes.Limit) -> str:
    count, offset = node.count, node.offset
    if isinstance(count, nodes.Placeholder) and offset == nodes.Placeholder(count.index - 1):
        return "LIMIT ?, ?"  # parameters are numbered in the order in which they are written
    return spaced("LIMIT", to_sql(count), _clause("OFFSET", offset))


@_print.register
def _select(node: nodes.Select) -> str:
    windows = ", ".join([f"{quote_name(name)} AS {to_sql(spec)}" for name, spec in node.windows])
    variables = ", ".join(f"@{_word(name)}" for name in node.into)
    return spaced(
        "SELECT",
        node.distinct and "DISTINCT",
        node.calc_found_rows and "SQL_CALC_FOUND_ROWS",
        comma_separated(node.items),
        _clause("FROM", node.source),
        _clause("WHERE", node.where),
        node.group_by and to_sql(node.group_by),
        _clause("HAVING", node.having),
        windows and f"WINDOW {windows}",
        _clause("QUALIFY", node.qualify),
        order_by_sql(node.order_by),
        node.limit and to_sql(node.limit),
        node.locking and f"FOR {node.locking}",
        variables and f"INTO {variables}",
    )


def _query_operand(query: nodes.Query) -> str:
    is_bare = isinstance(query, nodes.Values) or (
        isinstance(query, nodes.Select) and not (query.order_by or query.limit or query.locking)
    )
    return to_sql(query) if is_bare else f"({to_sql(query)})"


@_print.register
def _values(node: nodes.Values) -> str:
    return "VALUES " + ", ".join([f"ROW({comma_separated(row)})" for row in node.rows])


@_print.register
def _set_operation(node: nodes.SetOperation) -> str:
    operator = f" {node.operator} " if node.distinct else f" {node.operator} ALL "
    return operator.join([_query_operand(query) for query in node.inputs])


@_print.register
def _ordered(node: nodes.Ordered) -> str:
    print_body = to_sql if isinstance(node.query, nodes.SetOperation) else _query_operand
    limit = node.limit and to_sql(node.limit)
    return spaced(print_body(node.query), order_by_sql(node.order_by), limit)


@_print.register
def _cte(node: nodes.Cte) -> str:
    columns = bool(node.column_names) and name_list(node.column_names)
    return spaced(quote_name(node.name), columns, f"AS ({to_sql(node.query)})")


@_print.register
def _with_clause(node: nodes.WithClause) -> str:
    return spaced("WITH", node.recursive and "RECURSIVE", comma_separated(node.ctes))


@_print.register
def _with(node: nodes.With) -> str:
    print_body = _query_operand if isinstance(node.query, nodes.With) else to_sql
    return f"{to_sql(node.clause)} {print_body(node.query)}"
