"""WITH. As in MySQL, a common table expression is bound only if something uses it."""

from __future__ import annotations

from dataclasses import replace
from typing import Protocol

from analysis.base.errors import Er, SqlError
from analysis.binder.implied_order import with_sort_keys
from analysis.binder.instants import with_instants
from analysis.binder.recursion import bind_recursive, is_recursive
from analysis.binder.relations import as_relation, scan_cte
from analysis.binder.scope import Scope
from analysis.bound.expressions import Column
from analysis.bound.queries import Cte, CteScan, Place, Query, With
from analysis.syntax import nodes


class CteDefinition(Protocol):
    def scan(self, alias: str) -> tuple[CteScan, tuple[Column, ...]]:
        """A new scan, and those of its columns that the query may name."""


class CommonTables:
    """A WITH clause. Its query is bound in `scope`, and then put `around`."""

    def __init__(self, clause: nodes.WithClause, outer: Scope) -> None:
        self._tables: dict[str, _CommonTable] = {}
        self.scope = outer
        for node in clause.ctes:
            if node.name in self._tables:
                raise SqlError(Er.NONUNIQ_TABLE, f"Not unique table/alias: '{node.name}'")
            table = _CommonTable(node, clause.recursive and is_recursive(node), self.scope)
            self._tables[node.name] = table
            self.scope = self.scope.with_cte(node.name, table)

    def around(self, query: Query) -> Query:
        ctes = tuple(table.bound for table in self._tables.values() if table.bound)
        return With(query.columns, ctes, query) if ctes else query


class _CommonTable:
    def __init__(self, node: nodes.Cte, recursive: bool, scope: Scope) -> None:
        self._node = node
        self._recursive = recursive
        self._scope = scope
        self._width = 0  # the columns past these are only sort keys
        self._order: tuple[Place, ...] = ()
        self.bound: Cte | None = None

    def scan(self, alias: str) -> tuple[CteScan, tuple[Column, ...]]:
        self.bound = self.bound or self._bind()
        scan = scan_cte(self._scope.analyzer, self.bound.id, self.bound.query.columns, alias)
        return replace(scan, order=self._order), scan.columns[: self._width]

    def _bind(self) -> Cte:
        node, scope = self._node, self._scope
        if self._recursive:
            query = bind_recursive(node, scope)
        else:
            query = as_relation(scope.analyzer, scope.query(node.query), node.column_names)
        self._width = len(query.columns)
        query, self._order = with_sort_keys(scope.analyzer, with_instants(scope.analyzer, query))
        cte = Cte(scope.analyzer.next_id(), node.name, query)
        scope.context.findings.cte_queries[cte.id] = query
        return cte
