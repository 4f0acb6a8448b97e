"""Expanding a view."""

from __future__ import annotations

import copy
import functools
from dataclasses import replace
from typing import Any, cast

from analysis.analyzer import Analyzer
from analysis.base.errors import Er, SqlError
from analysis.binder.relations import as_relation
from analysis.binder.scope import Context, Scope
from analysis.bound.queries import Query
from analysis.catalog.accounts import Account
from analysis.catalog.schema import Storage, Table, View
from analysis.environment import Catalog, Environment, Facts, VariableValue
from analysis.syntax.parser import parse_query

_BROKEN_REFERENCES = (Er.NO_SUCH_TABLE, Er.BAD_DB_ERROR, Er.BAD_FIELD_ERROR, Er.SP_DOES_NOT_EXIST)

_parsed = functools.lru_cache(maxsize=512)(parse_query)


class _ViewEnvironment:
    """The reader's environment, but for the view's own database, collation and definer."""

    def __init__(self, reader: Environment, view: View) -> None:
        self._reader = reader
        self._view = view
        self.current_catalog = view.catalog
        self.current_database = view.database

    def variable(self, name: str, scope: str | None = None) -> VariableValue:
        if name == "collation_connection":
            return self._view.collation
        return self._reader.variable(name, scope)

    def facts(self) -> Facts:
        facts = self._reader.facts()
        if self._view.invoker_rights:
            return facts
        definer = self._reader.catalog.snapshot.get(Account, *self._view.definer)
        roles = tuple(definer.active_roles(None)) if definer else ()
        return replace(facts, account=self._view.definer, roles=roles)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._reader, name)


class _ViewCatalog:
    """The reader's catalog, where no temporary table hides the one that the view was made on."""

    def __init__(self, reader: Catalog) -> None:
        self._reader = reader

    def relation(self, catalog: str, database: str, name: str) -> Table | View | None:
        found = self._reader.relation(catalog, database, name)
        if isinstance(found, Table) and found.storage is Storage.TEMPORARY:
            stored = self._reader.snapshot
            return stored.get(Table, database, name) or stored.get(View, database, name)
        return found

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
    analyzer.catalog = cast(Catalog, _ViewCatalog(analyzer.catalog))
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
