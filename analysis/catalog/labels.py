"""The labels of finished loads, by which a retry is known."""

from dataclasses import dataclass
from typing import ClassVar

from analysis.catalog.snapshot import Key, Record


@dataclass(frozen=True, slots=True)
class LoadLabel(Record):
    KIND: ClassVar[str] = "label"

    database_id: int
    label: str
    loaded: float

    @property
    def key(self) -> Key:
        return (str(self.database_id), self.label)
