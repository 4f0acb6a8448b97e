"""Reading what has been added to the audit log, across its rotations."""

from __future__ import annotations

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from qe.audit.files import CURRENT, rotated_files
from qe.settings import MB

_CHUNK = 32 * MB


class LogTail:
    """Knows a file by its first line, which a rename keeps and no other file shares."""

    def __init__(self, folder: Path, spool: Path) -> None:
        self._folder = folder
        self._spool = spool
        self.offsets: dict[str, int] = {}  # of the files that were there at the last reading

    def additions(self) -> Iterator[tuple[str, Path]]:
        """Whole new lines, oldest first: their file's identity, and a passing copy of them."""
        present = set()
        for file in self._open_files():
            first = file.readline()
            if not first.endswith(b"\n"):
                continue
            identity = hashlib.sha256(first).hexdigest()[:16]
            present.add(identity)
            file.seek(self.offsets.get(identity, 0))
            while lines := _whole_lines(file):
                self._spool.write_bytes(lines)
                yield identity, self._spool
                self.offsets[identity] = self.offsets.get(identity, 0) + len(lines)
                file.seek(self.offsets[identity])
        self.offsets = {identity: self.offsets[identity] for identity in present}
        self._spool.unlink(missing_ok=True)

    def _open_files(self) -> Iterator[BinaryIO]:
        """The current file is opened first, so a rotation shows it twice and never hides it."""
        with contextlib.ExitStack() as stack:
            current = []
            with contextlib.suppress(FileNotFoundError):
                current.append(stack.enter_context((self._folder / CURRENT).open("rb")))
            for path in rotated_files(self._folder):
                with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
                    yield file
            for file in current:
                yield file


def _whole_lines(file: BinaryIO) -> bytes:
    data = file.read(_CHUNK) + file.readline()
    return data[: data.rfind(b"\n") + 1]
