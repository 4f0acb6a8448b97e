"""An immutable set of catalog records, and the edits that lead to the next one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, TypeVar, cast

Key = tuple[str, ...]
R = TypeVar("R", bound="Record")


@dataclass(frozen=True, slots=True)
class Record:
    """Anything that the catalog stores: a table, an account, a rule.

    KIND and the field names are the stored format. A field that is added needs a default.
    """

    KIND: ClassVar[str]

    @property
    def key(self) -> Key:
        raise NotImplementedError


@dataclass(frozen=True, slots=True)
class Edit:
    """Create (no `old`), replace or remove (no `new`) a record. With both the same, only
    require that it has not changed."""

    old: Record | None
    new: Record | None


class StaleCatalog(Exception):
    """The catalog changed under a statement before it had any effect: analyze it again."""


@dataclass(frozen=True, slots=True)
class Snapshot:
    records: Mapping[str, Mapping[Key, Record]] = field(default_factory=dict)

    def get(self, kind: type[R], *key: str) -> R | None:
        return cast("R | None", self.records.get(kind.KIND, {}).get(key))

    def all(self, kind: type[R]) -> Iterable[R]:
        found = self.records.get(kind.KIND)
        return cast("Iterable[R]", found.values()) if found else ()

    def apply(self, edits: Iterable[Edit]) -> Snapshot:
        """Apply the edits in order, provided that each finds what it was analyzed against."""
        changed: dict[str, dict[Key, Record]] = {}

        def of_kind(record: Record) -> dict[Key, Record]:
            if record.KIND not in changed:
                changed[record.KIND] = dict(self.records.get(record.KIND, {}))
            return changed[record.KIND]

        for edit in edits:
            if edit.old is not None and of_kind(edit.old).pop(edit.old.key, None) != edit.old:
                raise StaleCatalog
            if edit.new is not None:
                if edit.new.key in of_kind(edit.new):
                    raise StaleCatalog
                of_kind(edit.new)[edit.new.key] = edit.new
        return Snapshot({**self.records, **changed})
