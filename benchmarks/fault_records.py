"""For the fault harness: holding the audit log to what clients saw happen."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pymysql

from qe.audit.chain import record_of
from qe.audit.event import IN_DOUBT
from qe.audit.files import log_files, log_folder
from qe.audit.verification import verify

_MARK = re.compile(r"/\* (mark \d+) \*/")
_MANY_ROWS = """WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 200)
SELECT a.n, b.n FROM r a, r b, r c"""


class Witness:
    """Each statement is sent with a mark of its own in a comment."""

    def __init__(self) -> None:
        self._numbers = itertools.count()
        self.acknowledged: set[str] = set()
        self.committed: set[str] = set()  # as the data showed after a restart
        self.sent_rows: set[str] = set()

    def mark(self) -> str:
        return f"mark {next(self._numbers)}"

    def begin_reading(self, connection: Any) -> None:
        """Take the first row of a result that is too large to be sent before the kill."""
        mark, cursor = self.mark(), connection.cursor(pymysql.cursors.SSCursor)
        cursor.execute(f"/* {mark} */ {_MANY_ROWS}")
        assert cursor.fetchone()
        self.sent_rows.add(mark)
        connection._result.unbuffered_active = False  # or PyMySQL would read the rest to close it

    def complaints(self, data_dir: Path) -> Iterator[str]:
        """Raises if the chain is broken."""
        folder = log_folder(data_dir)
        verify(folder, log_files(folder), (), None)
        states = _states(folder)
        for mark, found in states.items():
            if len(found) > 1:
                yield f"{mark} has {len(found)} records"
        for marks, deed, allowed in (
            (self.acknowledged, "was acknowledged", {"OK", "EOF"}),
            (self.committed, "committed", {"OK", IN_DOUBT}),
            (self.sent_rows, "sent rows", {"EOF", IN_DOUBT}),
        ):
            for mark in marks:
                if allowed.isdisjoint(states.get(mark, ())):
                    yield f"{mark} {deed}, but its records are {states.get(mark, [])}"

    def summary(self) -> str:
        committed, sent = (len(m - self.acknowledged) for m in (self.committed, self.sent_rows))
        return f"{committed} committed and {sent} sent rows without an answer; each has one record"


def _states(folder: Path) -> dict[str, list[object]]:
    states = collections.defaultdict(list)
    for path in log_files(folder):
        with path.open("rb") as lines:
            for record in filter(None, map(record_of, lines)):
                for mark in _MARK.findall(str(record["stmt"])):
                    states[mark].append(record["state"])
    return states
