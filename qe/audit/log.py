"""Writes one JSON line for each statement, before the client hears that it has ended."""

from __future__ import annotations

import collections
import contextlib
import datetime as dt
import errno
import os
import shutil
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import orjson
import structlog

from analysis.base.errors import Er, SqlError
from analysis.catalog.snapshot import Snapshot
from qe.audit.chain import Chain, Key, record_of
from qe.audit.event import IN_DOUBT, AuditEvent
from qe.audit.files import RotatingFile, flows_file, log_files
from qe.audit.identities import catalog_names
from qe.audit.rendering import line_of, record_of_event
from qe.audit.running import Running
from qe.base.errors import StartupError
from qe.settings import MB, Settings

# Statements are refused a little before the disk is full, so that those under way find room.
_RESERVE = 1 * MB
_SPACE_CHECK_SECONDS = 0.1
_MAX_HELD_REFUSALS = 1000
_REFUSED = "The statement was refused"
_CUT_SHORT = "The server stopped while it ran: it may have sent rows, or committed"


class AuditLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        # What the disk refused, with the query id of each.
        self._held: collections.deque[tuple[str, bytes]] = collections.deque()
        self._next_space_check = 0.0
        try:
            key = Key.read(settings.audit_key_file) if settings.audit_key_file else Key()
        except ValueError as error:
            raise StartupError(f"audit_key_file: {error}") from None
        self.file = RotatingFile(settings)
        self._chain = Chain(log_files(self.file.folder), key)
        self._running = Running(self.file.folder)

    def recover(self, snapshot: Snapshot) -> None:
        """Record the statements that a crash cut short."""
        running = self._running
        last = record_of(self._chain.last_line) or {}
        running.lines.pop(str(last.get("query_id")), None)  # recorded, but not yet struck off
        if not running.lines:
            return
        names = {id: name for each in catalog_names(snapshot) for id, name in each.items()}
        died = max(running.last_sign_of_life, self.file.last_written)
        for query_id, line in running.lines.items():
            self._held.append((query_id, line_of(_cut_short(orjson.loads(line), died, names))))
        with self._lock, contextlib.suppress(OSError):  # they are held until the log works
            self._write_held()

    def require_writable(self) -> None:
        """Called before a statement runs, which it may not if it would go unrecorded."""
        try:
            with self._lock:
                if self.file.follow_path():
                    self._running.reopen()
                self._write_held()
                self._require_space()
        except OSError as error:
            raise _failure(_REFUSED, error) from error

    def announce(self, event: AuditEvent) -> None:
        """Called before a statement can commit or send a row: a crash will not hide it."""
        line = line_of(record_of_event(event, self._settings))
        try:
            with self._lock:
                self._running.add(event.query_id, line)
        except OSError as error:
            raise _failure(_REFUSED, error) from error

    def write(self, event: AuditEvent) -> None:
        """Raises `SqlError` rather than let a success be acknowledged without its record.

        A record that cannot be written is held, and written first when the log works again.
        """
        failed = event.state == "ERR"
        announced = event.query_id in self._running.lines
        if failed and not announced and len(self._held) >= _MAX_HELD_REFUSALS:
            return
        line = line_of(record_of_event(event, self._settings))
        try:
            with self._lock:
                self._held.append((event.query_id, line))
                self._write_held()
        except OSError as error:
            if not failed:
                raise _failure("The statement ran, but is not recorded yet", error) from error

    @contextlib.contextmanager
    def reading(self) -> Iterator[list[Path]]:
        """The files, which keep their names meanwhile: the engine opens each one late."""
        with self._lock:
            files = log_files(self.file.folder)
            self.file.readers += 1
        try:
            yield files
        finally:
            with self._lock:
                self.file.readers -= 1

    def delete_unless_read(self, path: Path) -> bool:
        with self._lock:
            if not self.file.readers:
                path.unlink(missing_ok=True)
            return not self.file.readers

    @contextlib.contextmanager
    def frozen(self) -> Iterator[tuple[list[tuple[BinaryIO, int]], bytes]]:
        """For a backup, as of one moment: the open files with their sizes, and what is running."""
        with contextlib.ExitStack() as stack:
            with self._lock:
                paths = [*log_files(self.file.folder), flows_file(self.file.folder)]
                files = [stack.enter_context(path.open("rb")) for path in paths if path.exists()]
                sizes = [os.fstat(file.fileno()).st_size for file in files]
                running = b"".join(self._running.lines.values())
            yield list(zip(files, sizes, strict=True)), running

    def close(self) -> None:
        with self._lock:
            try:
                self._write_held()
                self._running.close()
            except OSError as error:
                lost = len(self._held)
                structlog.get_logger().error("audit records lost", count=lost, cause=str(error))
            self.file.close()

    def _write_held(self) -> None:
        while self._held:
            self._running.settle()
            query_id, line = self._held[0]
            sealed, head = self._chain.sealed(line)
            self.file.append(sealed)
            self._chain.written(head)
            self._held.popleft()
            self._running.remove(query_id)

    def _require_space(self) -> None:
        if (now := time.monotonic()) >= self._next_space_check:
            if shutil.disk_usage(self.file.folder).free < _RESERVE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            self._next_space_check = now + _SPACE_CHECK_SECONDS


def _cut_short(record: dict[str, Any], died: float, names: dict[str, str]) -> dict[str, object]:
    """It may have read and copied until the end. What it defined, the catalog can tell."""
    began = dt.datetime.fromisoformat(record["time"]).timestamp()
    return record | {
        "state": IN_DOUBT,
        "error_message": _CUT_SHORT,
        "query_time": round(max(0, died - began) * 1000 + 10, 3),  # a file's time lags by a tick
        "emptied": [],
        "defined": {id: names.get(id, "") for id in record["defined"]},
    }


def _failure(outcome: str, error: OSError) -> SqlError:
    return SqlError(
        Er.ERROR_ON_WRITE, f"{outcome}: the audit log cannot be written ({error.strerror})"
    )
