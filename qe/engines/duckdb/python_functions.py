"""Functions that DuckDB calls back into Python for: the last resort, for what is rare.

Each is written for one row, in a module of the `python` package, and is `{py}<name>` in a template.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from analysis.base.discovery import import_all
from analysis.base.errors import SqlError
from analysis.bound.primitives import VOLATILE

F = TypeVar("F", bound=Callable[..., object])

PREFIX = "py_"
_ARROW_TYPES = {
    "BOOLEAN": pa.bool_(),
    "BIGINT": pa.int64(),
    "UBIGINT": pa.uint64(),
    "DOUBLE": pa.float64(),
    "VARCHAR": pa.string(),
    "BLOB": pa.binary(),
    "VARCHAR[]": pa.list_(pa.string()),
}


@dataclass(frozen=True, slots=True)
class PythonFunction:
    of_row: Callable[..., object]
    returns: str
    takes_nulls: bool  # otherwise any NULL argument gives NULL

    def of_columns(self, *columns: pa.ChunkedArray) -> pa.Array:
        rows = zip(*(column.to_pylist() for column in columns), strict=True)
        try:
            values = [self._apply(row) for row in rows]
        except SqlError as error:
            # Only the text of an exception comes out of the engine.
            raise ValueError(f"portico:{error.code.number}:{error.message}") from None
        return pa.array(values, _ARROW_TYPES[self.returns])

    def _apply(self, row: tuple[Any, ...]) -> object:
        return self.of_row(*row) if self.takes_nulls or None not in row else None


_FUNCTIONS: dict[str, PythonFunction] = {}


def python_function(returns: str, *, name: str = "", takes_nulls: bool = False) -> Callable[[F], F]:
    def register(of_row: F) -> F:
        _FUNCTIONS[name or of_row.__name__] = PythonFunction(of_row, returns, takes_nulls)
        return of_row

    return register


def python_functions() -> dict[str, PythonFunction]:
    import_all("qe.engines.duckdb.python")
    return _FUNCTIONS


def install(connection: duckdb.DuckDBPyConnection) -> None:
    """Make the functions known to a database, and so to all of its cursors."""
    for name, function in python_functions().items():
        connection.create_function(
            PREFIX + name,
            function.of_columns,
            None,
            duckdb.sqltype(function.returns),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            side_effects=name in VOLATILE,
        )
