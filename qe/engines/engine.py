"""What an engine does for one connection.

Values cross this boundary as Arrow: TIME as int64 microseconds, BIT as uint64, YEAR as int16,
ENUM, SET and JSON as text, ARRAY and BITMAP as lists, and the zero date as minus infinity.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

import pyarrow as pa

from analysis.bound.queries import Query
from analysis.statement import BoundStatement
from qe.base.results import Done

Batches: TypeAlias = Generator[pa.RecordBatch, None, None]

# Rows for the SYSTEM tables of a statement, by table id, with columns named c<column id>.
# A reader can be scanned once. A string is a query of ours in the engine's own SQL.
Inputs: TypeAlias = Mapping[int, pa.Table | pa.RecordBatchReader | str]


@dataclass(slots=True)
class PlanNode:
    """An operator of the plan that the engine really runs, in the user's names."""

    operator: str
    details: dict[str, str] = field(default_factory=dict)
    children: list[PlanNode] = field(default_factory=list)
    estimated_rows: int | None = None
    rows: int | None = None
    milliseconds: float | None = None
    ends_stage: bool = False  # its input must be gathered or shuffled first


class EngineSession(Protocol):
    """Failures surface as `SqlError`, also from within a stream."""

    def lower(self, query: Query) -> str:
        """The engine's SQL for a query; error 1235 for what it cannot do faithfully."""

    def fetch(self, sql: str, inputs: Inputs) -> Batches:
        """Stream a lowered query. Finish or close the stream before the next call."""

    def write(self, statement: BoundStatement, inputs: Inputs) -> Done:
        """Run a bound INSERT, UPDATE or DELETE, wholly or not at all."""

    def explain(self, query: Query, inputs: Inputs, *, run: bool) -> PlanNode: ...

    def interrupt(self) -> None:
        """Stop what is running. Safe from any thread."""

    def close(self) -> None: ...
