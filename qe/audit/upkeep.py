"""The server's chores for the audit log: retention, and keeping the index up."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import structlog

from analysis.base.errors import SqlError
from qe.audit.files import steady_files
from qe.audit.index import SEGMENT_BYTES, Index
from qe.audit.log import AuditLog
from qe.audit.retention import RESTORED, deletion_event, expired_files, keep_flows
from qe.base.periodic import Periodic
from qe.settings import Settings

_TICK_SECONDS = 0.2
_ROUND_SECONDS = 600


class AuditUpkeep:
    def __init__(self, log: AuditLog, settings: Settings) -> None:
        self._log, self._settings, self._folder = log, settings, log.file.folder
        self._stopping = threading.Event()
        self._noted: set[Path] = set()  # their deletion has its record, and waits for a reader
        self._last_round = (-1, 0, 0.0)  # rotations, bytes written and the time

    @contextmanager
    def running(self) -> Iterator[None]:
        if (marker := self._folder / RESTORED).exists():
            structlog.get_logger().warning("audit retention is off", until_deleted=str(marker))
        periodic = Periodic(_TICK_SECONDS, self._tick)
        try:
            yield
        finally:
            self._stopping.set()
            periodic.stop()
            with suppress(OSError, SqlError):  # the next start tries again, and says what fails
                self.delete_expired()

    def _tick(self) -> None:
        file, (rotations, written, then) = self._log.file, self._last_round
        due = file.rotations != rotations or file.written - written >= SEGMENT_BYTES
        if due or self._noted or time.monotonic() - then > _ROUND_SECONDS:
            self._last_round = file.rotations, file.written, time.monotonic()
            self.delete_expired()
            self.extend_index()

    def delete_expired(self) -> None:
        for path, reason in expired_files(self._folder, self._settings):
            if path not in self._noted:
                keep_flows(path)
                self._log.write(deletion_event(path, reason))
                self._noted.add(path)
            if not self._log.delete_unless_read(path):
                return
            self._noted.remove(path)
            structlog.get_logger().info("audit file deleted", file=path.name, reason=reason)
            with steady_files(self._folder) as files:
                Index(self._folder).forget_all_but(files)

    def extend_index(self) -> None:
        index = Index(self._folder)
        with steady_files(self._folder) as files:
            for path in files if index.backlog(files) >= SEGMENT_BYTES else ():
                least = SEGMENT_BYTES // 2 if path == files[-1] else 1  # the last one grows on
                with path.open("rb") as file:
                    while index.backlog([path]) >= least and not self._stopping.is_set():
                        if not index.extend(file):
                            break
