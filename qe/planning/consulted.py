"""What binding has looked up in the catalog, so that a plan lasts until one of those changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.catalog.snapshot import Key, R, Snapshot


@dataclass(frozen=True, slots=True)
class Consulted:
    """Snapshots share whatever an edit has not touched, so all of this compares by identity."""

    records: dict[tuple[str, Key], object] = field(default_factory=dict)  # None for a miss
    listings: dict[str, object] = field(default_factory=dict)  # all the records of a kind

    def holds_in(self, snapshot: Snapshot) -> bool:
        kinds = snapshot.records
        return all(
            kinds.get(kind, {}).get(key) is record for (kind, key), record in self.records.items()
        ) and all(kinds.get(kind) is listing for kind, listing in self.listings.items())


@dataclass(frozen=True, slots=True)
class NotingSnapshot(Snapshot):
    consulted: Consulted = field(default_factory=Consulted)

    def get(self, kind: type[R], *key: str) -> R | None:
        record = self.consulted.records[kind.KIND, key] = Snapshot.get(self, kind, *key)
        return record

    def all(self, kind: type[R]) -> Iterable[R]:
        self.consulted.listings[kind.KIND] = self.records.get(kind.KIND)
        return Snapshot.all(self, kind)
