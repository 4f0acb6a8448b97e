"""The text in which a view's definition is kept."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar, cast

from analysis.analyzer import Analyzer
from analysis.base.tree import Node, find, rewrite
from analysis.binder.clauses.items import label_of
from analysis.binder.namespace import Field, Qualifier
from analysis.binder.scope import empty_scope
from analysis.catalog.schema import INTERNAL, Table, View
from analysis.syntax import nodes
from analysis.syntax.printer import to_sql

N = TypeVar("N", bound=Node)


def view_definition(analyzer: Analyzer, query: nodes.Query, database: str) -> str:
    """The query, spelled so that it means the same from within `database` and after ALTERs."""
    scope = empty_scope(analyzer)
    scope.query(query)
    return to_sql(_Speller(query, scope.context.findings.meanings, database).spell(query))


class _Speller:
    def __init__(self, query: nodes.Query, meanings: dict[int, object], database: str) -> None:
        self._cte_names = {cte.name for cte in find(query, nodes.Cte)}
        self._meanings = meanings
        self._database = database
        # Where tables of one name come from several databases, the name alone will not do.
        relations = {(m.name, m.database) for m in meanings.values() if isinstance(m, Table | View)}
        names = [name for name, _ in relations]
        self._shared_names = {name for name in names if names.count(name) > 1}

    def spell(self, root: N) -> N:
        return rewrite(root, self._respelled)

    def _below(self, root: N) -> N:
        return rewrite(root, lambda node: None if node is root else self._respelled(node))

    def _respelled(self, node: Node) -> Node | None:
        meaning = self._meanings.get(id(node))
        match node, meaning:
            case nodes.Select() as select, _:
                items = tuple(new for item in select.items for new in self._items(item))
                return replace(self._below(replace(select, items=())), items=items)
            case nodes.ColumnName() as name, Field(qualifier=Qualifier() as qualifier):
                return nodes.ColumnName(name.name, self._table_name(qualifier))
            case nodes.ColumnName(table=nodes.TableName() as table) as name, _:
                is_needed = table.name in self._shared_names
                return name if is_needed else replace(name, table=nodes.TableName(table.name))
            case nodes.TableRef() as table, Table() | View() as relation:
                return replace(table, name=self._relation_name(relation))
            case nodes.Join(natural=True) as join, tuple(common) if common:
                return replace(self._below(join), natural=False, using=common)
        return None

    def _items(self, item: nodes.SelectItem) -> list[nodes.SelectItem]:
        if isinstance(item.expr, nodes.Star):
            fields = cast("list[Field] | None", self._meanings.get(id(item.expr)))
            return [nodes.SelectItem(self._column_name(f)) for f in fields] if fields else [item]
        # Printing changes an expression's text, which must not change its label.
        needs_alias = item.alias is not None or not isinstance(item.expr, nodes.ColumnName)
        return [nodes.SelectItem(self.spell(item.expr), label_of(item) if needs_alias else None)]

    def _column_name(self, field: Field) -> nodes.ColumnName:
        table = self._table_name(field.qualifier) if field.qualifier else None
        return nodes.ColumnName(field.name, table)

    def _table_name(self, qualifier: Qualifier) -> nodes.TableName:
        is_shared = qualifier.alias in self._shared_names
        return nodes.TableName(qualifier.alias, qualifier.database if is_shared else None)

    def _relation_name(self, relation: Table | View) -> nodes.TableName:
        if relation.catalog != INTERNAL:
            return nodes.TableName(relation.name, relation.database, relation.catalog)
        is_home = relation.database == self._database and relation.name not in self._cte_names
        return nodes.TableName(relation.name, None if is_home else relation.database)
