"""From a catalog's name to a connection's session with its cluster."""

from __future__ import annotations

import importlib.util
import threading
from typing import TYPE_CHECKING

from analysis.base.errors import Er, SqlError
from analysis.catalog.external import ExternalCatalog

if TYPE_CHECKING:
    from qe.catalogs.spark.cluster import Cluster
    from qe.catalogs.spark.provider import SparkSession
    from qe.session.context import ConnectContext


class Clusters:
    """Those that have been used since the server started."""

    def __init__(self, cache_seconds: float) -> None:
        self._cache_seconds = cache_seconds
        self._open: dict[int, Cluster] = {}
        self._lock = threading.Lock()

    def session(self, catalog: ExternalCatalog) -> SparkSession:
        require_client()
        from qe.catalogs.spark.cluster import Cluster
        from qe.catalogs.spark.provider import SparkSession

        with self._lock:
            if catalog.id not in self._open:
                self._open[catalog.id] = Cluster(catalog, self._cache_seconds)
            return SparkSession(self._open[catalog.id])

    def refresh(self, catalog: ExternalCatalog) -> None:
        if cluster := self._open.get(catalog.id):
            cluster.cache.forget()

    def close(self, catalog: ExternalCatalog) -> None:
        self._open.pop(catalog.id, None)


def require_client() -> None:
    if importlib.util.find_spec("pyspark") is None:
        message = (
            "A Spark catalog needs the Spark client: run pip install 'portico-fe[spark]' "
            "where the server is installed"
        )
        raise SqlError(Er.FEATURE_DISABLED, message)


def unknown_catalog(name: str) -> SqlError:
    return SqlError(Er.BAD_DB_ERROR, f"Unknown catalog '{name}'")


def catalog_named(name: str, context: ConnectContext) -> ExternalCatalog:
    catalog = context.server.store.snapshot.get(ExternalCatalog, name)
    if catalog is None:
        raise unknown_catalog(name)
    return catalog


def session_for(name: str, context: ConnectContext) -> SparkSession:
    catalog = catalog_named(name, context)
    session = context.external_sessions.get(name)
    if session is None or session.catalog != catalog:
        session = context.external_sessions[name] = context.server.clusters.session(catalog)
    session.lock_wait_seconds = context.variables.integer("innodb_lock_wait_timeout")
    session.link.check_interrupted = context.check_interrupted
    return session
