"""The statements about catalogs. None of them talks to a cluster."""

from __future__ import annotations

import datetime as dt
from typing import TYPE_CHECKING

from analysis.analyzer import Analyzer
from analysis.base.errors import Condition, Er, SqlError
from analysis.catalog.external import ExternalCatalog
from analysis.catalog.schema import INTERNAL
from analysis.catalog.snapshot import Edit
from analysis.statements import catalogs as bound
from analysis.syntax.masking import mask_secrets
from analysis.values.zones import time_zone
from qe.base.results import Done, Rows
from qe.catalogs.registry import catalog_named, require_client, unknown_catalog
from qe.planning.dispatch import runs
from qe.planning.environment import ConnectionEnvironment
from qe.planning.execution import rows_of
from qe.security.authorization import allows

if TYPE_CHECKING:
    from qe.session.context import ConnectContext


@runs(bound.BoundCreateCatalog)
def create_catalog(statement: bound.BoundCreateCatalog, context: ConnectContext) -> Done:
    catalog = statement.catalog
    if context.server.store.snapshot.get(ExternalCatalog, catalog.name) is not None:
        message = f"Can't create catalog '{catalog.name}'; catalog exists"
        return _tolerated(SqlError(Er.DB_CREATE_EXISTS, message), statement.if_not_exists)
    require_client()
    with context.session.defining([Edit(None, catalog)]):
        return Done()


@runs(bound.BoundDropCatalog)
def drop_catalog(statement: bound.BoundDropCatalog, context: ConnectContext) -> Done:
    catalog = context.server.store.snapshot.get(ExternalCatalog, statement.name)
    if catalog is None:
        return _tolerated(unknown_catalog(statement.name), statement.if_exists)
    with context.session.defining([Edit(catalog, None)]):
        context.server.clusters.close(catalog)
    if context.catalog == catalog.name:
        context.catalog, context.database = INTERNAL, None
    return Done()


def _tolerated(error: SqlError, tolerated: bool) -> Done:
    if not tolerated:
        raise error
    return Done(warnings=(Condition("Note", error.code, error.message),))


@runs(bound.BoundRefreshCatalog)
def refresh_catalog(statement: bound.BoundRefreshCatalog, context: ConnectContext) -> Done:
    if statement.name != INTERNAL:
        context.server.clusters.refresh(catalog_named(statement.name, context))
    return Done()


@runs(bound.BoundSwitch)
def switch(statement: bound.BoundSwitch, context: ConnectContext) -> Done:
    if statement.name != INTERNAL:
        catalog_named(statement.name, context)
    if statement.name != context.catalog:
        context.catalog, context.database = statement.name, None
    return Done()


@runs(bound.BoundShowCatalogs)
def show_catalogs(statement: bound.BoundShowCatalogs, context: ConnectContext) -> Rows:
    zone = time_zone(Analyzer(ConnectionEnvironment(context)).time_zone)

    def is_current(name: str) -> str:
        return "Yes" if name == context.catalog else "No"

    rows: list[tuple[object, ...]] = [(0, INTERNAL, INTERNAL, is_current(INTERNAL), None, "")]
    for each in sorted(context.server.store.snapshot.all(ExternalCatalog), key=lambda c: c.name):
        if allows(context, bound.need_to_see(each.name)):
            created = dt.datetime.fromtimestamp(int(each.created), zone).replace(tzinfo=None)
            rows.append(
                (each.id, each.name, each.type, is_current(each.name), created, each.comment)
            )
    return rows_of(statement.columns, rows)


@runs(bound.BoundShowCreateCatalog)
def show_create_catalog(statement: bound.BoundShowCreateCatalog, context: ConnectContext) -> Rows:
    catalog = catalog_named(statement.name, context)
    sql = bound.CreateCatalogStmt(catalog.name, catalog.properties, catalog.comment).to_sql()
    return rows_of(statement.columns, [(catalog.name, mask_secrets(sql))])
