"""What running a statement gives."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from analysis.bound.expressions import Column
from analysis.errors import Condition


@dataclass(frozen=True, slots=True)
class Done:
    affected_rows: int = 0
    matched_rows: int | None = None  # where it differs: for clients that ask for found rows
    insert_id: int = 0  # for the OK packet
    generated_id: int = 0  # for LAST_INSERT_ID(); 0 leaves it as it is
    info: str = ""
    warnings: tuple[Condition, ...] = ()


@dataclass(frozen=True, slots=True)
class Rows:
    columns: Sequence[Column]
    batches: Iterable[pa.RecordBatch]


Result: TypeAlias = Done | Rows
