"""The records that running statements get if the server dies before they end."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from qe.audit.chain import record_of
from qe.base.folder import replace_file
from qe.settings import MB

RUNNING = "running"
_COMPACTED_AT = 4 * MB


class Running:
    """A file with a line of JSON when a statement starts, and one of its id when it is recorded.

    Raises OSError. The caller serialises access.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / RUNNING
        self._fd = -1
        self._grown = 0
        self.lines: dict[str, bytes] = {}  # by query id
        self.last_sign_of_life = 0.0
        if self._path.exists():
            self.last_sign_of_life = self._path.stat().st_mtime
            for line in self._path.read_bytes().splitlines(keepends=True):
                self._replay(line)

    def _replay(self, line: bytes) -> None:
        if not line.startswith(b"{"):
            self.lines.pop(line.strip().decode(errors="replace"), None)
        elif record := record_of(line):
            self.lines[str(record["query_id"])] = line.rstrip() + b"\n"

    def add(self, query_id: str, line: bytes) -> None:
        self._write(line)
        self.lines[query_id] = line

    def remove(self, query_id: str) -> None:
        if self.lines.pop(query_id, None):
            with contextlib.suppress(OSError):  # then `settle` strikes it off
                self._write(f"{query_id}\n".encode())

    def settle(self) -> None:
        """Called before each record, so that only the log's last can still be listed here."""
        if self._fd < 0 or self._grown > _COMPACTED_AT:
            self.reopen()

    def reopen(self) -> None:
        """Start the file afresh, with only what is running."""
        self._close()
        replace_file(self._path, b"".join(self.lines.values()), durably=False)
        self._fd, self._grown = os.open(self._path, os.O_WRONLY | os.O_APPEND), 0

    def close(self) -> None:
        self._close()
        if not self.lines:
            self._path.unlink(missing_ok=True)

    def _write(self, data: bytes) -> None:
        self.settle()
        try:
            self._grown += len(data)
            while data:
                data = data[os.write(self._fd, data) :]
        except OSError:
            self._close()  # so that nothing follows half a line
            raise

    def _close(self) -> None:
        if self._fd >= 0:
            fd, self._fd = self._fd, -1
            os.close(fd)
