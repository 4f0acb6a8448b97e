"""Reads Parquet and Arrow streams. Values go on as text, and so are checked like any others."""

from __future__ import annotations

import contextlib
import functools
import io
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from analysis.base.errors import Er, SqlError
from analysis.values.temporal import format_time
from qe.loading.records import Records, unreadable
from qe.loading.streams import ChunkFile

LINE_COLUMN = "__line__"  # in which `portico import` tells where in its file each row was

_BATCH_ROWS = 16_384


def read_parquet(
    chunks: Iterable[bytes], names: Sequence[str], directory: Path, zone: str
) -> Iterator[Records]:
    from pyarrow import parquet  # slow to import

    with tempfile.TemporaryFile(dir=directory) as file:  # its index is at its end
        file.writelines(chunks)
        with _reading("Parquet"):
            batches = parquet.ParquetFile(file, pre_buffer=False).iter_batches(_BATCH_ROWS)
            yield from _records(batches, names, zone)


def read_arrow(chunks: Iterable[bytes], names: Sequence[str], zone: str) -> Iterator[Records]:
    with _reading("an Arrow stream"):
        yield from _records(pa.ipc.open_stream(io.BufferedReader(ChunkFile(chunks))), names, zone)


@contextlib.contextmanager
def _reading(what: str) -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise unreadable(f"Cannot read the data as {what}: {error}") from error


def _records(
    batches: Iterable[pa.RecordBatch], names: Sequence[str], zone: str
) -> Iterator[Records]:
    row = 1
    for batch in batches:
        batch.validate(full=True)
        by_name = dict(zip(map(str.lower, batch.schema.names), batch.columns, strict=True))
        for name in names:
            if name.lower() not in by_name:
                message = f"The file has no column '{name}', only {', '.join(batch.schema.names)}"
                raise SqlError(Er.BAD_FIELD_ERROR, message)
        columns = [_as_text(by_name[name.lower()], zone) for name in names]
        if LINE_COLUMN in by_name:
            yield Records(columns, by_name[LINE_COLUMN].to_numpy)
        else:
            yield Records(columns, functools.partial(range, row, row + batch.num_rows), "row")
        row += batch.num_rows


def _as_text(array: pa.Array, zone: str) -> pa.Array:
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _as_text(array.dictionary_decode(), zone)
    if types.is_nested(kind):
        values = array.to_pylist(maps_as_pydicts="strict")
        options = orjson.OPT_NON_STR_KEYS
        texts = [None if v is None else orjson.dumps(v, str, options) for v in values]
        return pa.array(texts, pa.binary())
    if types.is_boolean(kind):
        array = array.cast(pa.int8())
    elif types.is_timestamp(kind) and kind.tz:
        array = pc.local_timestamp(array.cast(pa.timestamp(kind.unit, zone)))
    elif types.is_duration(kind):
        array = array.cast(pa.duration("us")).view(pa.int64())
        texts = [None if v is None else format_time(v, 6).encode() for v in array.to_pylist()]
        return pa.array(texts, pa.binary())
    if types.is_primitive(array.type) or types.is_decimal(kind):
        array = array.cast(pa.string())
    return array.cast(pa.binary())
