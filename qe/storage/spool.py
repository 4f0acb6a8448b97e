"""Rows put aside: in memory while they are few, and in an unnamed file after that."""

from __future__ import annotations

import errno
import functools
import os
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.errors import disk_full
from qe.settings import MB

_MEMORY_BYTES = 8 * MB
_COLUMN_OVERHEAD_BYTES = 1024


class Spool:
    """Its file goes when nothing is left that could load from it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = _MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._end = 0

    def append(self, rows: pa.Table) -> Callable[[], pa.Table]:
        """Gives what loads them again, from any thread."""
        self._room -= rows.get_total_buffer_size() + rows.num_columns * _COLUMN_OVERHEAD_BYTES
        if self._room >= 0:
            return lambda: rows
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        try:
            return functools.partial(self._read, *self._write(memoryview(sink.getvalue())))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                raise disk_full() from error
            message = f"Cannot write a temporary file: {error.strerror}"
            raise SqlError(Er.ERROR_ON_WRITE, message) from error

    def _write(self, data: memoryview) -> tuple[int, int]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        start = offset = self._end
        while data:
            written = os.pwrite(self._file.fileno(), data, offset)
            data, offset = data[written:], offset + written
        self._end = offset
        return start, offset

    def _read(self, start: int, end: int) -> pa.Table:
        assert self._file is not None
        return pa.ipc.open_stream(os.pread(self._file.fileno(), end - start, start)).read_all()


class Staged:
    """Chunks of rows, which can be gone through any number of times."""

    def __init__(self, folder: Path, chunks: Iterable[pa.Table]) -> None:
        spool = Spool(folder)
        self.count = 0
        self._loads = []
        for chunk in chunks:
            self.count += len(chunk)
            self._loads.append(spool.append(chunk))

    def __iter__(self) -> Iterator[pa.Table]:
        return (load() for load in self._loads)
