"""What running a statement gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from analysis.base.errors import Condition
from analysis.bound.expressions import Column, Literal


@dataclass(frozen=True, slots=True)
class Done:
    affected_rows: int = 0
    matched_rows: int | None = None  # where it differs: for clients that ask for found rows
    insert_id: int = 0  # for the OK packet
    generated_id: int = 0  # for LAST_INSERT_ID(); 0 leaves it as it is
    records: int = 0  # that an INSERT was given
    duplicates: int = 0  # of those, that met another row
    info: str = ""
    warnings: tuple[Condition, ...] = ()
    variables: tuple[tuple[str, Literal], ...] = ()  # what its last row leaves in user variables

    def counted_rows(self, matched: bool) -> int:
        use_matched = matched and self.matched_rows is not None
        return (self.matched_rows or 0) if use_matched else self.affected_rows


@dataclass(frozen=True, slots=True)
class Rows:
    columns: Sequence[Column]
    batches: Iterable[pa.RecordBatch]


@dataclass(frozen=True, slots=True)
class Sent:
    """Rows that have gone to the client."""

    count: int


Result: TypeAlias = Done | Rows
