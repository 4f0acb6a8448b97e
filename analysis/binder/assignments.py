"""`@v := value` in the select list of a query or of its derived tables, or in UPDATE's SET.

MySQL assigns as it sends each row, from left to right. The query gets a hidden column for each
variable, whose last row is the final value. Where a row reads what the row before it assigned,
the rows are numbered and a recursion visits them in turn.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.base.errors import SqlError, unsupported
from analysis.base.tree import Node, children, find, rewrite, walk
from analysis.base.types import Kind, SqlType
from analysis.binder.clauses.block import has_window
from analysis.binder.clauses.items import label_of
from analysis.binder.customary_order import in_union_order
from analysis.binder.expressions import bind_expression
from analysis.binder.implied_order import in_implied_order
from analysis.binder.projection import project, references
from analysis.binder.row_by_row import State, row_by_row
from analysis.binder.scope import Scope, empty_scope
from analysis.bound.expressions import (
    Column,
    ColumnRef,
    Expr,
    Literal,
    reference,
)
from analysis.bound.queries import Query, Select
from analysis.functions.aggregates import is_aggregate
from analysis.functions.coercion import common_type
from analysis.functions.registry import is_volatile
from analysis.functions.variables import as_variable
from analysis.syntax import nodes

_LAZY_FUNCTIONS = ("IF", "IFNULL", "COALESCE", "ELT")

Binder = Callable[[Scope, nodes.Select], Query]


def _unfaithful(where: str) -> SqlError:
    return unsupported(f"assignment to a user variable {where}; use a window function")


@dataclass(frozen=True, slots=True)
class Assigning(Node):
    """A query with a last column for each variable, which keeps that column's last value."""

    query: Query
    names: tuple[str, ...]

    def flows(self) -> Iterator[tuple[str, Expr]]:
        return zip(reversed(self.names), reversed(references(self.query)), strict=False)

    def finals(self, analyzer: Analyzer) -> Assigning:
        """Those columns alone, as the variables hold them."""
        width = len(self.names)
        query = project(analyzer, self.query, lambda items: map(as_variable, items[-width:]))
        return replace(self, query=query)

    def with_finals(self, analyzer: Analyzer) -> Query:
        """All its columns, and those last ones as the variables hold them."""
        self._require_steady()
        own = len(self.query.columns) - len(self.names)
        return project(
            analyzer, self.query, lambda items: [*items[:own], *map(as_variable, items[own:])]
        )

    def rows(self, analyzer: Analyzer) -> Query:
        """Without those columns, for one who runs `query` once more to learn the variables."""
        self._require_steady()
        return project(analyzer, self.query, itemgetter(slice(-len(self.names))))

    def _require_steady(self) -> None:
        """A variable's column repeats the expression that is assigned."""
        if is_volatile(self.query):
            raise _unfaithful("in a derived table or a write with random values")


def bind_assigning(node: nodes.Select, outer: Scope) -> list[Assigning]:
    """The SELECT itself, then each derived table that assigns, which must run once more alone."""
    inner = []
    for table in _assigning_tables(node.source):
        own, mentioned = _variables(table), _variables(node)
        if any(mentioned[name] > own[name] for name in _assigned(table)):
            raise _unfaithful("in a derived table, and its use outside")
        inner.append(bind_row_assignments(table, outer))
        outer.context.findings.bound_already[id(table)] = inner[-1].rows(outer.analyzer)
    if inner or not _assigned(node):
        return [Assigning(outer.query(node), ()), *inner]
    return [bind_row_assignments(node, outer)]


def bind_written(analyzer: Analyzer, node: nodes.Query) -> tuple[Query, tuple[str, ...]]:
    """The rows of INSERT ... SELECT, and the variables for which its last columns stand."""
    outer = empty_scope(analyzer)
    if (
        not isinstance(node, nodes.Select)
        or not _assigned(node)
        or any(_assigning_tables(node.source))
    ):
        return in_union_order(analyzer, outer.query(node)), ()
    assigning = bind_row_assignments(node, outer)
    return assigning.with_finals(analyzer), assigning.names


def _assigned(root: Node) -> set[str]:
    return {node.name.lower() for node in find(root, nodes.Assign)}


def _variables(root: Node) -> Counter[str]:
    mentions = (node for node in walk(root) if isinstance(node, nodes.Assign | nodes.UserVariable))
    return Counter(node.name.lower() for node in mentions)


def _assigning_tables(source: nodes.Source | None) -> Iterator[nodes.Select]:
    match source:
        case nodes.Join():
            yield from _assigning_tables(source.left)
            yield from _assigning_tables(source.right)
        case nodes.DerivedTable(query=nodes.Select() as select) if select.source:
            if any(map(_assigned, select.items)):
                yield select
            else:
                yield from _assigning_tables(select.source)


def bind_row_assignments(node: nodes.Select, outer: Scope, bind: Binder = Scope.query) -> Assigning:
    """`bind` gets the SELECT without its assignments, and with a last item for each variable."""
    plan = _Assignments(node, outer.analyzer)
    names = tuple(plan.values)
    initial = {
        name: as_variable(bind_expression(plan.initial.get(name, nodes.UserVariable(name)), outer))
        for name in plan.carried
    }
    query, carried = _bind_with(plan.select, {n: v.type for n, v in initial.items()}, outer, bind)
    if carried:
        finals = dict(zip(names, references(query)[-len(names) :], strict=True))
        held = {name: _holding(initial[name], finals[name]) for name in carried}
        query, carried = _bind_with(plan.select, held, outer, bind)
    query = in_implied_order(outer.analyzer, query)
    if plan.repeats and is_volatile(query):
        raise _unfaithful("that is read again in a query with random values")
    if carried:
        first = len(query.columns) - len(names)
        states = [State(c, initial[name], first + names.index(name)) for name, c in carried.items()]
        query = row_by_row(outer.analyzer, _checked(query, set(carried.values())), states)
    return Assigning(query, names)


@dataclass
class _Assignments:
    """Takes the assignments out of a SELECT, and puts values in place of the later reads."""

    select: nodes.Select
    analyzer: Analyzer
    initial: dict[str, nodes.Expr] = field(default_factory=dict)
    values: dict[str, nodes.Expr] = field(default_factory=dict)  # at the end of a row
    carried: list[str] = field(default_factory=list)  # read before the row assigns them
    repeats: bool = False

    def __post_init__(self) -> None:
        select = self.select
        self._in_items = {name for item in select.items for name in _assigned(item)}
        source = select.source and self._without_initialisers(select.source)
        rest = replace(select, items=(), source=source)
        if _variables(rest).keys() & _assigned(select):
            raise _unfaithful("that is used outside the select list")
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
                return self._read(node)
            if any(map(_assigned, _conditional_parts(node))):
                raise _unfaithful("under a condition, an aggregate or a subquery")
            return None

        return rewrite(root, step)

    def _read(self, node: nodes.UserVariable) -> nodes.Expr | None:
        """A variable that is text or unset when the statement starts is read as text throughout."""
        value = self._value(node.name.lower())
        if value is not None and self.analyzer.environment.user_variable(node.name).type.is_string:
            return nodes.Cast(value, nodes.TypeName("CHAR"))
        return value

    def _value(self, name: str) -> nodes.Expr | None:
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
    node: nodes.Select, carried: Mapping[str, SqlType], outer: Scope, bind: Binder
) -> tuple[Query, dict[str, Column]]:
    """Bind with a column of the given type for what each variable held after the last row."""
    analyzer = outer.analyzer
    columns = {n: analyzer.new_column(f"@{n}", t.with_nullable(True)) for n, t in carried.items()}
    scope = outer.extended({name: reference(column) for name, column in columns.items()}, "@")
    return bind(scope, node), columns


def _holding(initial: Expr, final: Expr) -> SqlType:
    """A type for all the values that a variable takes, though each may be built on the last."""
    is_unset = isinstance(initial, Literal) and initial.value is None
    held = as_variable(final).type if is_unset else common_type([initial, as_variable(final)])
    if held.kind is Kind.DECIMAL:
        return types.decimal(types.MAX_DECIMAL_DIGITS, held.scale)
    if held.is_string:
        return replace(types.LONGTEXT, collation=held.collation)
    return held


def _checked(query: Query, states: set[Column]) -> Select:
    """Only in a plain select list is it certain in what order MySQL reads and assigns."""
    if not isinstance(query, Select) or query.distinct or query.grouping:
        raise _unfaithful("that is read again in a query with GROUP BY or DISTINCT")
    clauses = find(replace(query, items=()), ColumnRef)
    if any(map(has_window, query.items)) or any(ref.column in states for ref in clauses):
        raise _unfaithful("beside a window, or that a filter or the order depends on")
    return query
