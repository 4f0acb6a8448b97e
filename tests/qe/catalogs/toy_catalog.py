"""A whole type of catalog: one table of squares, as long as the property `rows` says."""

import pyarrow as pa

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Database, Storage, Table, TableColumn
from qe.catalogs.provider import CatalogProvider, Connector, foreign_id


class Squares(Connector, CatalogProvider):
    TITLE = "toy"

    def __init__(self, catalog, settings):
        rows = dict(catalog.properties).get("rows", "")
        if not rows.isdigit():
            raise SqlError(Er.WRONG_ARGUMENTS, "The property 'rows' must be a number")
        self._numbers = range(1, int(rows) + 1)
        self._database = Database(foreign_id(), "math", catalog=catalog.name)
        columns = (TableColumn(1, "n", types.BIGINT), TableColumn(2, "square", types.BIGINT))
        self._table = Table(
            foreign_id(), "math", "squares", columns, storage=Storage.EXTERNAL, catalog=catalog.name
        )

    def provider(self, caller):
        return self

    def databases(self):
        return [self._database]

    def relations(self, database):
        return [self._table] if database == "math" else []

    def scan(self, request):
        return pa.table({"n": self._numbers, "square": [n * n for n in self._numbers]})
