"""A disposable columnar copy of the audit log, so that the console parses each line once."""

from __future__ import annotations

import shutil
import threading
from pathlib import Path

import duckdb

from qe.audit.files import log_files, log_folder
from qe.audit.records import records_sql
from qe.audit.review import Review, connect
from qe.audit.tail import LogTail
from qe.settings import MB

_SLOW_BYTES = 64 * MB
_VAST_BYTES = 2048 * MB


class AuditIndex:
    """Built when it is first asked for or prepared, and deleted when the server stops."""

    def __init__(self, data_dir: Path) -> None:
        self._logs = log_folder(data_dir)
        self._folder = data_dir.absolute() / "console-cache"
        self._lock = threading.Lock()
        self._connection: duckdb.DuckDBPyConnection | None = None
        self._stopped = False
        self._discard()

    def review(self) -> Review:
        """Current to the last record."""
        with self._lock:
            try:
                self._connection = self._connection or self._create()
                self._catch_up(self._connection)
            except (OSError, duckdb.Error):
                self._discard()
                raise
            return Review(self._connection, "records")

    def prepare(self) -> None:
        """Copy now what would keep a visitor waiting. A vast log is left until somebody asks."""
        size = sum(path.stat().st_size for path in log_files(self._logs))
        if _SLOW_BYTES < size - sum(self._tail.offsets.copy().values()) < _VAST_BYTES:
            self.review()

    def stop(self) -> None:
        """Give up any copying, so that a shutdown does not wait for it."""
        self._stopped = True

    def close(self) -> None:
        with self._lock:
            self._discard()

    def _create(self) -> duckdb.DuckDBPyConnection:
        self._folder.mkdir(mode=0o700)
        connection = connect(self._folder, str(self._folder / "audit.duckdb"))
        connection.execute(f"CREATE TABLE records AS SELECT '' AS file, * FROM {records_sql([])}")
        return connection

    def _catch_up(self, connection: duckdb.DuckDBPyConnection) -> None:
        known = set(self._tail.offsets)
        connection.begin()
        for file, lines in self._tail.additions():
            if self._stopped:
                raise InterruptedError("the server is stopping")
            connection.execute(
                f"INSERT INTO records SELECT ?, * FROM {records_sql([lines])}", [file]
            )
        for file in known - self._tail.offsets.keys():
            connection.execute("DELETE FROM records WHERE file = ?", [file])
        connection.commit()

    def _discard(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None
        self._tail = LogTail(self._logs, self._folder / "lines.json")
        shutil.rmtree(self._folder, ignore_errors=True)
