"""Rows put aside: in memory while they are few, and in an unnamed file after that."""

from __future__ import annotations

import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import pyarrow as pa

from analysis.base.errors import Er, SqlError
from qe.engines.duckdb.errors import disk_full
from qe.settings import MB

_MEMORY_BYTES = 8 * MB
_COLUMN_OVERHEAD_BYTES = 1024


class Spool:
    """A list of Arrow tables that grows and shrinks at its end."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._kept: list[pa.Table] = []
        self._room = _MEMORY_BYTES
        self._file: IO[bytes] | None = None
        self._offsets = [0]  # where each table after the kept ones starts, and the last one ends

    def __iter__(self) -> Iterator[pa.Table]:
        yield from self._kept
        if self._file is not None:
            for start, end in zip(self._offsets, self._offsets[1:], strict=False):
                self._file.seek(start)
                yield pa.ipc.open_stream(self._file.read(end - start)).read_all()

    def append(self, rows: pa.Table) -> None:
        self._room -= rows.get_total_buffer_size() + rows.num_columns * _COLUMN_OVERHEAD_BYTES
        if self._room >= 0:
            self._kept.append(rows)
            return
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write_table(rows)
        try:
            self._write(memoryview(sink.getvalue()))
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                raise disk_full() from error
            message = f"Cannot write a temporary file: {error.strerror}"
            raise SqlError(Er.ERROR_ON_WRITE, message) from error

    def _write(self, data: memoryview) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        offset = self._offsets[-1]
        while data:
            written = os.pwrite(self._file.fileno(), data, offset)
            data, offset = data[written:], offset + written
        self._offsets.append(offset)

    def truncate(self, length: int) -> None:
        del self._offsets[max(length - len(self._kept), 0) + 1 :]
        del self._kept[length:]

    def close(self) -> None:
        self._kept.clear()
        if self._file is not None:
            self._file.close()
