"""`@v := value` in the select list of a statement's outermost query.

MySQL assigns as it sends each row, from left to right. The query gets a hidden column for each
variable, whose last row is the final value. Where a row reads what the row before it assigned,
the rows are numbered and a recursion visits them in turn.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from analysis import types
from analysis.analyzer import Analyzer
from analysis.binder.clauses.items import label_of
from analysis.binder.expressions import bind_expression
from analysis.functions.aggregates import is_aggregate
from analysis.binder.projection import project, references, select_from, select_items
from analysis.binder.relations import scan_cte
from analysis.binder.scope import Scope
from analysis.binder.set_operations import combine, row_number
from analysis.bound.expressions import (
    Aggregate,
    Column,
    ColumnRef,
    Expr,
    Literal,
    Window,
    reference,
)
from analysis.bound.expressions import SortKey
from analysis.bound.queries import Cte, Join, Query, Select, With, source_columns
from analysis.errors import SqlError, unsupported
from analysis.functions.coercion import coerce, common_type, compare
from analysis.functions.registry import call, is_volatile
from analysis.functions.variables import as_variable
from analysis.syntax import nodes
from analysis.tree import Node, children, find, rewrite
from analysis.types import Kind, SqlType

_LAZY_FUNCTIONS = ("IF", "IFNULL", "COALESCE", "ELT")


def _unfaithful(where: str) -> SqlError:
    return unsupported(f"assignment to a user variable {where}; use a window function")


def bind_assigning(node: nodes.Select, outer: Scope) -> tuple[Query, tuple[str, ...]]:
    """The query, with a last column for each of the variables that are named beside it."""
    plan = _Assignments(node)
    names = tuple(plan.values)
    initial = {
        name: as_variable(bind_expression(plan.initial.get(name, nodes.UserVariable(name)), outer))
        for name in plan.carried
    }
    query, carried = _bind_with(plan.select, {n: v.type for n, v in initial.items()}, outer)
    if carried:
        finals = dict(zip(names, references(query)[-len(names) :], strict=True))
        held = {name: _holding(initial[name], finals[name]) for name in carried}
        query, carried = _bind_with(plan.select, held, outer)
    if plan.repeats and is_volatile(query):
        raise _unfaithful("that is read again in a query with random values")
    if carried:
        query = _row_by_row(outer.analyzer, query, names, carried, initial)
    return query, names


@dataclass
class _Assignments:
    """Takes the assignments out of a SELECT, and puts values in place of the later reads."""

    select: nodes.Select
    initial: dict[str, nodes.Expr] = field(default_factory=dict)
    values: dict[str, nodes.Expr] = field(default_factory=dict)  # at the end of a row
    carried: list[str] = field(default_factory=list)  # read before the row assigns them
    repeats: bool = False

    def __post_init__(self) -> None:
        select = self.select
        self._assigned = {node.name.lower() for node in find(select, nodes.Assign)}
        self._in_items = {n.name.lower() for i in select.items for n in find(i, nodes.Assign)}
        source = select.source and self._without_initialisers(select.source)
        rest = replace(select, items=(), source=source)
        if any(read.name.lower() in self._assigned for read in find(rest, nodes.UserVariable)):
            raise _unfaithful("that is also read outside the select list")
        items = [
            replace(item, expr=self._evaluate(item.expr), alias=_label(item))
            for item in select.items
        ]
        self.values = self.initial | self.values
        hidden = (nodes.SelectItem(value, f"@{name} ") for name, value in self.values.items())
        self.select = replace(rest, items=(*items, *hidden))

    def _without_initialisers(self, source: nodes.Source) -> nodes.Source:
        """In `FROM t, (SELECT @n := 0) AS start`, the assignment comes before any row."""
        match source:
            case nodes.Join():
                left, right = map(self._without_initialisers, (source.left, source.right))
                return replace(source, left=left, right=right)
            case nodes.DerivedTable(query=nodes.Select(items) as query) if query == nodes.Select(
                items
            ):
                return replace(source, query=nodes.Select(tuple(map(self._initialiser, items))))
        return source

    def _initialiser(self, item: nodes.SelectItem) -> nodes.SelectItem:
        if not isinstance(item.expr, nodes.Assign):
            return item
        self.initial[item.expr.name.lower()] = item.expr.value
        return nodes.SelectItem(item.expr.value, _label(item))

    def _evaluate(self, root: nodes.Expr) -> nodes.Expr:
        def step(node: Node) -> Node | None:
            if isinstance(node, nodes.Assign):
                value = self.values[node.name.lower()] = self._evaluate(node.value)
                return value
            if isinstance(node, nodes.UserVariable):
                return self._read(node.name.lower())
            if any(next(find(part, nodes.Assign), None) for part in _conditional_parts(node)):
                raise _unfaithful("under a condition, an aggregate or a subquery")
            return None

        return rewrite(root, step)

    def _read(self, name: str) -> nodes.Expr | None:
        if name in self.values:
            self.repeats = True
            return self.values[name]
        if name not in self._in_items:
            return self.initial.get(name)
        if name not in self.carried:
            self.carried.append(name)
        return nodes.ColumnName(name, nodes.TableName("@"))


def _label(item: nodes.SelectItem) -> str | None:
    is_name = isinstance(item.expr, nodes.ColumnName | nodes.Star)
    return item.alias if is_name else label_of(item)


def _conditional_parts(node: Node) -> list[Node]:
    """The parts of a node that MySQL does not evaluate exactly once for each row."""
    match node:
        case nodes.Case() | nodes.Logical():
            return children(node)[1:]
        case nodes.Call(name=name) if name in _LAZY_FUNCTIONS:
            return children(node)[1:]
        case nodes.Call(name=name) if is_aggregate(name):
            return children(node)
        case nodes.Query():
            return children(node)
    return []


def _bind_with(
    node: nodes.Select, carried: Mapping[str, SqlType], outer: Scope
) -> tuple[Query, dict[str, Column]]:
    """Bind with a column of the given type for what each variable held after the last row."""
    analyzer = outer.analyzer
    columns = {n: analyzer.new_column(f"@{n}", t.with_nullable(True)) for n, t in carried.items()}
    scope = outer.extended({name: reference(column) for name, column in columns.items()}, "@")
    return scope.query(node), columns


def _holding(initial: Expr, final: Expr) -> SqlType:
    """A type for all the values that a variable takes, though each may be built on the last."""
    is_unset = isinstance(initial, Literal) and initial.value is None
    held = as_variable(final).type if is_unset else common_type([initial, as_variable(final)])
    if held.kind is Kind.DECIMAL:
        return types.decimal(types.MAX_DECIMAL_DIGITS, held.scale)
    if held.is_string:
        return replace(types.LONGTEXT, collation=held.collation)
    return held


def _row_by_row(
    analyzer: Analyzer,
    select: Query,
    names: tuple[str, ...],
    carried: Mapping[str, Column],
    initial: Mapping[str, Expr],
) -> Query:
    states = set(carried.values())

    def reads_state(node: Node) -> bool:
        return any(ref.column in states for ref in find(node, ColumnRef))

    if not isinstance(select, Select) or select.distinct or select.grouping:
        raise _unfaithful("that is read again in a query with GROUP BY or DISTINCT")
    windows = [call for item in select.items for call in find(item, Aggregate) if call.over]
    if windows or reads_state(replace(select, items=())):
        raise _unfaithful("that a window, a filter or the order depends on")

    local = set(source_columns(select.source)) if select.source else set()
    used = (ref.column for item in select.items for ref in find(item, ColumnRef))
    inputs = list(dict.fromkeys(column for column in used if column in local))
    rows = project(
        analyzer,
        replace(select, columns=(), items=()),
        lambda _: [Literal(types.BOOL, True), *map(reference, inputs)],
    )
    numbered = select_from(analyzer, rows, [row_number(analyzer, Window()), *references(rows)[1:]])
    rows_cte = Cte(analyzer.next_id(), "rows", numbered)

    # The recursion's columns are a row's number and the query's outputs. Row 0 has the start.
    outputs = list(select.items)
    first_variable = len(outputs) - len(names)
    start: list[Expr] = [Literal(item.type.with_nullable(True), None) for item in outputs]
    for name, column in carried.items():
        position = first_variable + names.index(name)
        outputs[position] = coerce(outputs[position], column.type)
        start[position] = coerce(initial[name], column.type)
    zero = Literal(types.BIGINT, 0)
    anchor = select_items(analyzer, None, [zero, *start])
    cte_id = analyzer.next_id()
    last = scan_cte(analyzer, cte_id, anchor.columns, "last")
    row = scan_cte(analyzer, rows_cte.id, numbered.columns, "row")
    meaning = dict(zip(inputs, row.columns[1:], strict=True))
    meaning |= {c: last.columns[1 + first_variable + names.index(n)] for n, c in carried.items()}

    def moved(node: Node) -> Node | None:
        if isinstance(node, ColumnRef) and node.column in meaning:
            return replace(node, column=meaning[node.column])
        return None

    number = coerce(reference(row.columns[0]), types.BIGINT)
    follows = compare(
        "=", number, call(analyzer, "+", reference(last.columns[0]), Literal(types.BIGINT, 1))
    )
    step = select_items(
        analyzer, Join("INNER", last, row, follows), [number, *(rewrite(o, moved) for o in outputs)]
    )
    visits = combine(analyzer, "UNION", False, [anchor, step], [c.type for c in anchor.columns])
    scan = scan_cte(analyzer, cte_id, visits.columns, "")
    visit, *values = map(reference, scan.columns)
    result = Select(
        tuple(replace(c, type=v.type) for c, v in zip(select.columns, values, strict=True)),
        tuple(values),
        scan,
        where=compare(">", visit, zero),
        order_by=(SortKey(visit),),
    )
    return With(result.columns, (rows_cte, Cte(cte_id, "visits", visits, recursive=True)), result)
