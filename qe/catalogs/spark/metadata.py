"""The cluster's databases and tables, through the cache. Spark folds their names to lower case."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from analysis.base.errors import Er, SqlError
from analysis.base.types import DEFAULT_COLLATION
from analysis.catalog.schema import Database, Storage, Table
from qe.catalogs.provider import foreign_id
from qe.catalogs.spark import tables
from qe.catalogs.spark.cluster import Cache
from qe.engines.spark.errors import refusal
from qe.engines.spark.link import Link
from qe.engines.spark.types import quote_name

T = TypeVar("T")

_NAME = re.compile(r"\w+", re.ASCII)


class Metadata:
    def __init__(self, link: Link, cache: Cache) -> None:
        self._link = link
        self._cache = cache
        self._catalog = link.remote.catalog.name

    # Reading

    def databases(self, afresh: bool = False) -> Mapping[str, Database]:
        def load() -> dict[str, Database]:
            names = (name.strip("`") for name, *_ in self._link.rows("SHOW DATABASES"))
            return {n.lower(): Database(foreign_id(), n, catalog=self._catalog) for n in names}

        return self._cache.get((), load, afresh=afresh)

    def database(self, name: str) -> Database | None:
        return _find(name, self.databases)

    def outlines(self, database: str, afresh: bool = False) -> Mapping[str, Table]:
        """Tables without their columns, which take a trip to the cluster for each."""
        if (home := self.database(database)) is None:
            return {}

        def load() -> dict[str, Table]:
            rows = self._link.rows(f"SHOW TABLES IN {quote_name(home.name)}")
            return {name.lower(): self._outline(home, name) for _, name, _ in rows}

        return self._cache.get((database.lower(),), load, afresh=afresh)

    def _outline(self, home: Database, name: str) -> Table:
        return Table(
            foreign_id(),
            home.name,
            name,
            (),
            storage=Storage.EXTERNAL,
            catalog=self._catalog,
            engine="Spark",
        )

    def table(self, database: str, name: str) -> Table | None:
        if self.database(database) is None:
            return None
        outline = _find(name, lambda afresh: self.outlines(database, afresh))
        return outline and self._cache.get(path_of(outline), lambda: self.described(outline))

    def described(self, outline: Table) -> Table:
        """As it is now."""
        name = quote_name(*outline.key)
        self._link.run(f"REFRESH TABLE {name}")  # for Spark to list its files again
        description = self._link.rows(f"DESCRIBE TABLE EXTENDED {name}")
        properties = dict(self._link.rows(f"SHOW TBLPROPERTIES {name}"))
        return tables.described(outline, description, properties)

    # Changing

    def create_database(self, database: Database) -> None:
        _check_name(database.name, "database", Er.WRONG_DB_NAME)
        if database.collation != DEFAULT_COLLATION or database.properties:
            raise refusal("a database's own collation or properties")
        with self.changing(database.name.lower()):
            self._link.run(f"CREATE DATABASE {quote_name(database.name)}")

    def drop_database(self, database: Database) -> None:
        with self.changing(database.name.lower()):
            self._link.run(f"DROP DATABASE {quote_name(database.name)} CASCADE")

    def create_table(self, table: Table) -> None:
        _check_name(table.name, "table", Er.WRONG_TABLE_NAME)
        sql = tables.create_sql(table)
        with self.changing(*path_of(table)):
            self._link.run(sql)

    def drop_table(self, table: Table) -> None:
        with self.changing(*path_of(table)):
            self._link.run(f"DROP TABLE {quote_name(*table.key)}")

    @contextmanager
    def changing(self, *path: str) -> Iterator[None]:
        """A change is not interrupted, so that its outcome is known."""
        try:
            with self._link.uninterrupted():
                yield
        finally:
            self._cache.forget(*path)


def path_of(table: Table) -> tuple[str, str]:
    return table.database.lower(), table.name.lower()


def _find(name: str, listing: Callable[[bool], Mapping[str, T]]) -> T | None:
    """A name that the cache lacks may be new."""
    return listing(False).get(name.lower()) or listing(True).get(name.lower())


def _check_name(name: str, kind: str, code: Er) -> None:
    if not _NAME.fullmatch(name):
        message = f"Incorrect {kind} name '{name}': Spark takes ASCII letters, digits and _"
        raise SqlError(code, message)
