"""A file that comes with a statement."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from analysis.base.errors import SqlError


@dataclass(slots=True)
class LoadCounts:
    rows: int = 0  # that the file has, good or bad
    rejected: int = 0
    selected: int = 0  # by the WHERE clause, of those not rejected
    first_fault: SqlError | None = None


@dataclass(slots=True)
class Upload:
    chunks: Callable[[str], Iterable[bytes]]  # of the file with that name
    counts: LoadCounts = field(default_factory=LoadCounts)  # also of a load that fails
