"""Writes one JSON line for each statement, before the client hears that it has ended."""

from __future__ import annotations

import collections
import contextlib
import errno
import functools
import os
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import orjson
import structlog

from analysis.base.errors import Er, SqlError
from qe.audit.event import AuditEvent
from qe.audit.files import RotatingFile, log_files
from qe.base.statement_text import logged_text, valid_unicode
from qe.settings import MB, Settings

# Statements are refused a little before the disk is full, so that those under way find room.
_RESERVE = 1 * MB
_SPACE_CHECK_SECONDS = 0.1
_MAX_HELD_REFUSALS = 1000
_MAX_MESSAGE_LENGTH = 4096
_MAX_STATEMENT_LENGTH = 2 * MB  # escaped, it still fits the longest line that a review reads


class AuditLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._file = RotatingFile(settings)
        self._lock = threading.Lock()
        self._held: collections.deque[bytes] = collections.deque()  # what the disk refused
        self._next_space_check = 0.0
        renderer = structlog.processors.JSONRenderer(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)
        self._logger = structlog.BoundLogger(self, [renderer], {})

    def require_writable(self) -> None:
        """Called before a statement runs, which it may not if it would go unrecorded."""
        try:
            with self._lock:
                self._file.follow_path()
                self._write_held()
                self._require_space()
        except OSError as error:
            raise _failure("The statement was refused", error) from error

    def write(self, event: AuditEvent) -> None:
        """Raises `SqlError` rather than let a success be acknowledged without its record.

        A record that cannot be written is held, and written first when the log works again.
        """
        failed = event.state == "ERR"
        if failed and len(self._held) >= _MAX_HELD_REFUSALS:
            return
        try:
            self._logger.append(**self._record(event))
        except OSError as error:
            if not failed:
                raise _failure("The statement ran, but is not recorded yet", error) from error

    def append(self, line: bytes) -> None:
        """Where structlog delivers a rendered record."""
        with self._lock:
            self._held.append(line)
            self._write_held()

    @contextlib.contextmanager
    def reading(self) -> Iterator[list[Path]]:
        """The files, which keep their names meanwhile: the engine opens each one late."""
        with self._lock:
            files = log_files(self._file.folder)
            self._file.readers += 1
        try:
            yield files
        finally:
            with self._lock:
                self._file.readers -= 1

    def close(self) -> None:
        with self._lock:
            try:
                self._write_held()
            except OSError as error:
                lost = len(self._held)
                structlog.get_logger().error("audit records lost", count=lost, cause=str(error))
            self._file.close()

    def _write_held(self) -> None:
        while self._held:
            self._file.append(self._held[0])
            self._held.popleft()

    def _require_space(self) -> None:
        if (now := time.monotonic()) >= self._next_space_check:
            if shutil.disk_usage(self._file.folder).free < _RESERVE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self._next_space_check = now + _SPACE_CHECK_SECONDS

    def _record(self, event: AuditEvent) -> dict[str, object]:
        text, sql_hash, sql_digest = logged_text(event.stmt, event.sql_mode)
        limit = min(self._settings.audit_plugin_max_sql_length, _MAX_STATEMENT_LENGTH)
        second, micros = divmod(int(event.time * 1e6), 1_000_000)
        access, executed, message = event.access, event.executed_stmt, event.error_message
        return {
            "time": f"{_utc_second(second)}.{micros:06}Z",
            "query_id": event.query_id,
            "connection_id": event.connection_id,
            "client_ip": event.client_ip,
            "user": valid_unicode(event.user),
            "catalog": event.catalog,
            "db": valid_unicode(event.db or ""),
            "stmt_index": event.stmt_index,
            "stmt_type": event.stmt_type,
            "is_query": event.is_query,
            "state": event.state,
            "error_code": event.error_code,
            "error_message": message and valid_unicode(message[:_MAX_MESSAGE_LENGTH]),
            "query_time": _to_microsecond(event.query_time),
            "return_rows": event.return_rows,
            "affected_rows": event.affected_rows,
            "slow": event.query_time > self._settings.qe_slow_log_ms,
            "sql_hash": sql_hash,
            "sql_digest": sql_digest,
            "stmt": text[:limit],
            "stmt_truncated": len(text) > limit,
            "executed_stmt": executed and logged_text(executed, event.sql_mode).text[:limit],
            "tables_read": access.tables_read,
            "columns_read": access.columns_read,
            "tables_written": access.tables_written,
            "columns_written": access.columns_written,
            "phases": {name: _to_microsecond(ms) for name, ms in event.phases.items()},
        }


def _to_microsecond(milliseconds: float) -> float:
    return int(milliseconds * 1000) / 1000  # several times quicker than round()


@functools.lru_cache(maxsize=8)
def _utc_second(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def _failure(outcome: str, error: OSError) -> SqlError:
    return SqlError(
        Er.ERROR_ON_WRITE, f"{outcome}: the audit log cannot be written ({error.strerror})"
    )
