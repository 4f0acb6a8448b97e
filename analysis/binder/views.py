"""Views: expanding one, and the text in which its definition is kept."""

from __future__ import annotations

import copy
import functools
from dataclasses import replace
from typing import Any, cast

from analysis.analyzer import Analyzer
from analysis.binder.clauses.items import label_of
from analysis.binder.namespace import Field, Qualifier
from analysis.binder.relations import as_relation
from analysis.binder.scope import Context, Scope, empty_scope
from analysis.bound.queries import Query
from analysis.catalog.schema import INTERNAL, Table, View
from analysis.environment import Environment, VariableValue
from analysis.errors import Er, SqlError
from analysis.syntax import nodes
from analysis.syntax.parser import parse_query
from analysis.syntax.printer import to_sql
from analysis.tree import Node, rewrite

_BROKEN_REFERENCES = (Er.NO_SUCH_TABLE, Er.BAD_DB_ERROR, Er.BAD_FIELD_ERROR, Er.SP_DOES_NOT_EXIST)

_parsed = functools.lru_cache(maxsize=512)(parse_query)


class _ViewEnvironment:
    """The reader's environment, but for the view's own database and collation."""

    def __init__(self, reader: Environment, view: View) -> None:
        self._reader = reader
        self._view = view
        self.current_catalog = view.catalog
        self.current_database = view.database

    def variable(self, name: str, scope: str | None = None) -> VariableValue:
        if name == "collation_connection":
            return self._view.collation
        return self._reader.variable(name, scope)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)


def expand_view(analyzer: Analyzer, view: View) -> Query:
    return expand_within(view, Context(analyzer))


def expand_within(view: View, reader: Context) -> Query:
    name = f"'{view.database}.{view.name}'"
    if any(each.id == view.id for each in reader.views):
        raise SqlError(
            Er.VIEW_RECURSIVE, f"`{view.database}`.`{view.name}` contains view recursion"
        )
    analyzer = copy.copy(reader.analyzer)  # the copy draws its ids from the same counter
    analyzer.environment = cast(Environment, _ViewEnvironment(analyzer.environment, view))
    context = Context(analyzer, views=(*reader.views, view), findings=reader.findings)
    try:
        query = Scope(context).query(_parsed(view.definition))
    except SqlError as error:
        if error.code not in (*_BROKEN_REFERENCES, Er.VIEW_INVALID):
            raise
        raise SqlError(
            Er.VIEW_INVALID,
            f"View {name} references invalid table(s) or column(s) or function(s) "
            "or definer/invoker of view lack rights to use them",
        ) from error
    return as_relation(analyzer, query, view.column_names)


def view_definition(analyzer: Analyzer, query: nodes.Query, database: str) -> str:
    """The query, spelled so that it means the same from within `database` and after ALTERs."""
    scope = empty_scope(analyzer)
    scope.query(query)
    return to_sql(_Speller(analyzer, scope.context.findings.meanings, database).spell(query))


class _Speller:
    def __init__(self, analyzer: Analyzer, meanings: dict[int, object], database: str) -> None:
        self._analyzer = analyzer
        self._meanings = meanings
        self._database = database
        # Where tables of one name come from several databases, the name alone will not do.
        relations = {(m.name, m.database) for m in meanings.values() if isinstance(m, Table | View)}
        names = [name for name, _ in relations]
        self._shared_names = {name for name in names if names.count(name) > 1}

    def spell(self, root: Node) -> Any:
        return rewrite(root, self._respelled)

    def _below(self, root: Node) -> Any:
        return rewrite(root, lambda node: None if node is root else self._respelled(node))

    def _respelled(self, node: Node) -> Node | None:
        meaning = self._meanings.get(id(node))
        match node, meaning:
            case nodes.Select() as select, _:
                items = tuple(new for item in select.items for new in self._items(item))
                return replace(self._below(replace(select, items=())), items=items)  # type: ignore[no-any-return]
            case nodes.ColumnName() as name, Field(qualifier=Qualifier() as qualifier):
                return nodes.ColumnName(name.name, self._table_name(qualifier))
            case nodes.ColumnName(table=nodes.TableName() as table) as name, _:
                is_needed = table.name in self._shared_names
                return name if is_needed else replace(name, table=nodes.TableName(table.name))
            case nodes.TableRef() as table, Table() | View() as relation:
                return replace(table, name=self._relation_name(relation))
            case nodes.Join(natural=True), tuple(common) if common:
                joined: nodes.Join = self._below(node)
                return replace(joined, natural=False, using=common)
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
        is_home = relation.database == self._database
        return nodes.TableName(relation.name, None if is_home else relation.database)
