"""What a write tells its client, gathered as it goes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pyarrow as pa

from analysis.base.errors import Condition, Er, RowError
from analysis.bound.expressions import Column, Literal
from qe.base.results import Done
from qe.engines.duckdb.errors import code_numbered
from qe.storage.writes.staging import label

MOST_WARNINGS = 1024


@dataclass(slots=True)
class Report:
    ignore: bool
    earlier_rows: int = 0  # in the chunks before this one
    inserted: int = 0
    deleted: int = 0
    matched: int = 0
    changed: int = 0
    reported_id: int = 0  # what LAST_INSERT_ID(value) was last given
    variables: tuple[tuple[str, Literal], ...] = ()
    warnings: list[Condition] = field(default_factory=list)

    @property
    def room(self) -> int:
        """For how many more violations a message is needed."""
        return MOST_WARNINGS - len(self.warnings) if self.ignore else 1

    def violations(self, code: Er, messages: list[str], first: int) -> None:
        """Fail, or under IGNORE warn, for rows that break a constraint. `first` is a position."""
        if messages and not self.ignore:
            raise RowError(code, messages[0], self.earlier_rows + first)
        self.warnings += [Condition("Warning", code, text) for text in messages[: self.room]]

    def collect(self, warnings: pa.Table) -> None:
        """Take the warnings that the engine computed, row by row."""
        found: list[tuple[int, str]] = []
        for column in warnings.columns:
            positions = column.is_valid().to_numpy().nonzero()[0][:MOST_WARNINGS]
            found += zip(positions, column.take(positions).to_pylist(), strict=True)
        found.sort(key=lambda pair: pair[0])
        for _, text in found[: MOST_WARNINGS - len(self.warnings)]:
            number, _, message = text.partition(":")
            self.warnings.append(Condition("Warning", code_numbered(int(number)), message))

    def note_variables(self, variables: Iterable[tuple[str, Column]], chunk: pa.Table) -> None:
        if chunk.num_rows:
            self.variables = tuple(
                (name, Literal(column.type, chunk[label(column)][-1].as_py()))
                for name, column in variables
            )

    def done(self, counts: Done) -> Done:
        return replace(counts, warnings=tuple(self.warnings), variables=self.variables)
