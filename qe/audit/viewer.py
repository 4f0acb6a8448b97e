"""What of the audit log one account may see."""

from __future__ import annotations

from dataclasses import dataclass

from qe.audit.records import FIELDS, NAME_FIELDS, REACH_FIELDS, text_literal


@dataclass(frozen=True, slots=True)
class Viewer:
    """An auditor sees every record, and others their own.

    Even those may name what the user must not know of: what lies behind a view, or was denied.
    """

    sees_all: bool
    account_id: int = 0
    former_name: str = ""  # its own among the records that have no account id
    prefixes: tuple[str, ...] = ()  # of the names that it may know

    @property
    def owns_sql(self) -> str:
        if self.sees_all:
            return "true"
        own = f"account_id = {self.account_id:d}"
        former = f'account_id IS NULL AND "user" = {text_literal(self.former_name)}'
        return f"({own} OR {former})" if self.former_name else own

    def may_name(self, name_sql: str) -> str:
        if self.sees_all:
            return "true"
        tests = (f"starts_with({name_sql} || '.', {text_literal(each)})" for each in self.prefixes)
        return f"({' OR '.join(tests) or 'false'})"

    def confined(self, records: str) -> str:
        if self.sees_all:
            return records
        names = (f"[name FOR name IN {f} IF {self.may_name('name')}] AS {f}" for f in NAME_FIELDS)
        hidden = (f"NULL::{FIELDS[field]} AS {field}" for field in REACH_FIELDS)
        changes = ", ".join([*names, *hidden])
        return f"(SELECT * REPLACE ({changes}) FROM {records} WHERE {self.owns_sql})"


AUDITOR = Viewer(sees_all=True)
