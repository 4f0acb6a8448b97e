"""Functions that DuckDB calls back into Python for: the last resort, for what is rare.

Each is written for one row, in a module of the `python` package, and is `{py}<name>` in a template.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import duckdb
import pyarrow as pa
from duckdb.func import FunctionNullHandling, PythonUDFType

from analysis.base.discovery import import_all
from analysis.base.errors import Er, SqlError
from analysis.base.interruption import Stopped, checkpoint, working_for
from analysis.bound.primitives import VOLATILE
from qe.engines.duckdb.callers import CALLERS, Caller
from qe.engines.duckdb.helper import call_apart

F = TypeVar("F", bound=Callable[..., object])

PREFIX = "py_"
SMALL_BYTES = 8192  # a batch of such values does no harm
_LARGE_BYTES = 512 * 1024  # of one row's arguments, which then keep Python busy for too long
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
    name: str
    enlarges: bool  # so a result that no packet could hold is NULL

    def of_columns(self, callers: pa.ChunkedArray, *columns: pa.ChunkedArray) -> pa.Array:
        with _called_by(callers) as caller:
            return pa.array(self._values(caller, columns), _ARROW_TYPES[self.returns])

    def _values(self, caller: Caller, columns: Sequence[pa.ChunkedArray]) -> list[object]:
        rows: Iterable[tuple[Any, ...]]
        if is_bulky := sum(column.nbytes for column in columns) > _LARGE_BYTES:
            rows = zip(*((cell.as_py() for cell in column) for column in columns), strict=True)
        else:
            rows = zip(*(column.to_pylist() for column in columns), strict=True)
        values, made = [], 0
        for row in rows:
            checkpoint()
            if not self.takes_nulls and None in row:
                value = None
            elif is_bulky and sum(map(_size, row)) > _LARGE_BYTES:
                value = call_apart(self.of_row, row)
            else:
                value = self.of_row(*row)
            if (size := _size(value)) > caller.longest and self.enlarges:
                caller.overflowed(self.name)
                value = None
            elif size > SMALL_BYTES:
                caller.reserve(self.name, made := made + size - sum(map(_size, row)))
            values.append(value)
        return values


def _size(value: object) -> int:
    return len(value) if isinstance(value, str | bytes) else 0


@contextmanager
def _called_by(callers: pa.ChunkedArray) -> Iterator[Caller]:
    """Only the text of an exception comes out of the engine."""
    thread = callers[0].as_py() if len(callers) else 0
    try:
        with working_for(thread):
            yield CALLERS.get(thread) or Caller()
    except SqlError as error:
        raise ValueError(f"portico:{error.code.number}:{error.message}") from None
    except Stopped:
        raise ValueError(f"portico:{Er.QUERY_INTERRUPTED.number}:interrupted") from None


def too_long(callers: pa.ChunkedArray, *columns: pa.ChunkedArray) -> pa.Array:
    """What `growth.guarded` asks about a batch of large results before they are made."""
    sites, names, sizes, _ = columns
    with _called_by(callers) as caller:
        checkpoint()
        function, wanted = names[0].as_py(), sizes.fill_null(0).to_numpy()
        refused = wanted > (caller.longest if function else math.inf)
        if function == "regexp_replace" and refused.any():
            raise regexp_overflow()
        caller.overflowed(function, refused.sum())
        caller.reserve(sites[0].as_py(), int(wanted[~refused].sum()))
        return pa.array(refused)


def regexp_overflow() -> SqlError:
    message = "The result string is larger than the result buffer."
    return SqlError(Er.REGEXP_BUFFER_OVERFLOW, message)


_FUNCTIONS: dict[str, PythonFunction] = {}


def python_function(
    returns: str, *, name: str = "", takes_nulls: bool = False, enlarges: bool = False
) -> Callable[[F], F]:
    def register(of_row: F) -> F:
        own = name or of_row.__name__
        _FUNCTIONS[own] = PythonFunction(of_row, returns, takes_nulls, own, enlarges)
        return of_row

    return register


def python_functions() -> dict[str, PythonFunction]:
    import_all("qe.engines.duckdb.python")
    return _FUNCTIONS


def install(connection: duckdb.DuckDBPyConnection) -> None:
    """Make the functions known to a database, and so to all of its cursors."""
    functions: dict[str, tuple[Callable[..., pa.Array], str]] = {"too_long": (too_long, "BOOLEAN")}
    functions |= {
        name: (each.of_columns, each.returns) for name, each in python_functions().items()
    }
    for name, (of_columns, returns) in functions.items():
        connection.create_function(
            PREFIX + name,
            of_columns,
            None,
            duckdb.sqltype(returns),
            type=PythonUDFType.ARROW,
            null_handling=FunctionNullHandling.SPECIAL,
            side_effects=name in VOLATILE,
        )
