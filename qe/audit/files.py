"""The audit log's files: appending and rotation."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from qe.settings import MB, Settings

CURRENT = "fe.audit.log"
_ROTATED = re.compile(re.escape(CURRENT) + r"\.(\d{8})-(\d+)")
DAY = 86400


def log_folder(data_dir: Path) -> Path:
    return data_dir.absolute() / "log"


def flows_file(folder: Path) -> Path:
    """The copies and names from before the oldest record."""
    return folder / "flows.jsonl"


def rotated_files(folder: Path) -> list[Path]:
    """Oldest first."""
    matches = filter(None, (_ROTATED.fullmatch(path.name) for path in folder.glob(f"{CURRENT}.*")))
    return [folder / match[0] for match in sorted(matches, key=lambda m: (m[1], int(m[2])))]


def log_files(folder: Path) -> list[Path]:
    """Oldest first, and so the current one last."""
    return [path for path in (*rotated_files(folder), folder / CURRENT) if path.is_file()]


@contextlib.contextmanager
def steady_files(folder: Path) -> Iterator[list[Path]]:
    """For another process than the server: paths that a rotation does not take from under it."""
    with contextlib.ExitStack() as stack:
        try:
            current = stack.enter_context((folder / CURRENT).open("rb"))
        except FileNotFoundError:
            paths = rotated_files(folder)
        else:
            held = Path(f"/dev/fd/{current.fileno()}")
            status = os.fstat(current.fileno())
            paths = [p for p in rotated_files(folder) if not os.path.samestat(p.stat(), status)]
            paths.append(held)
        yield paths


class RotatingFile:
    """Appends whole lines or raises OSError. The caller serialises access."""

    def __init__(self, settings: Settings) -> None:
        self.folder = log_folder(settings.data_dir)
        self._settings = settings
        self._path = str(self.folder / CURRENT)
        self._fd = -1
        self._inode = self._size = 0
        self._day = 0.0  # of its records, counted from the epoch
        self.readers = 0  # while there are any, no file is renamed or deleted
        self.rotations = self.written = 0  # since the start; the latter in bytes
        self._open()

    def append(self, line: bytes) -> None:
        if self._fd < 0:
            self._open()
        if self.readers:
            self._write(line)
            return
        today = time.time() // DAY
        too_large = self._size + len(line) > self._settings.log_roll_size_mb * MB
        if self._size and (too_large or today != self._day):
            self._rotate()
        self._write(line)
        self._day = today

    def follow_path(self) -> bool:
        """Start a new file, and say so, if ours was moved or deleted: nobody would find it."""
        with contextlib.suppress(FileNotFoundError):
            if self._fd >= 0 and os.stat(self._path).st_ino == self._inode:
                return False
        self._open()
        return True

    def close(self) -> None:
        if self._fd >= 0:
            fd, self._fd = self._fd, -1
            os.close(fd)

    def _open(self) -> None:
        self.close()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._fd = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        status = os.fstat(self._fd)
        self._inode, self._size = status.st_ino, status.st_size
        self.last_written = status.st_mtime if self._size else 0.0  # when it was opened
        self._day = (status.st_mtime if self._size else time.time()) // DAY
        if self._size and os.pread(self._fd, 1, self._size - 1) != b"\n":
            self._write(b"\n")  # or a line torn by a crash would spoil the next record too

    def _write(self, data: bytes) -> None:
        written = 0
        try:
            while written < len(data):
                written += os.write(self._fd, data[written:])
        except OSError:
            if written:
                with contextlib.suppress(OSError):
                    os.ftruncate(self._fd, os.fstat(self._fd).st_size - written)
            self.close()
            raise
        self._size += written
        self.written += written

    def _rotate(self) -> None:
        stem = f"{CURRENT}.{time.strftime('%Y%m%d', time.gmtime(self._day * DAY))}-"
        names = (path.name for path in rotated_files(self.folder))
        taken = [int(name.removeprefix(stem)) for name in names if name.startswith(stem)]
        os.rename(self._path, self.folder / f"{stem}{max(taken, default=0) + 1}")
        self.rotations += 1
        self._open()
