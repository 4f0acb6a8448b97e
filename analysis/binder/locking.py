"""FOR UPDATE and FOR SHARE: the scans of one FROM are marked with their locks."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.binder.namespace import Namespace
from analysis.bound.queries import (
    Derived,
    Join,
    Lock,
    Query,
    Select,
    SetOperation,
    Source,
    TableScan,
    With,
)
from analysis.syntax import nodes
from analysis.syntax.printer import quote_name


def with_locks(source: Source, namespace: Namespace, clauses: Sequence[nodes.Locking]) -> Source:
    """MySQL refuses two clauses on one table. Here the stronger holds."""
    for clause in sorted(clauses, key=lambda clause: clause.strength == "UPDATE"):
        aliases = {_alias(name, namespace) for name in clause.tables}
        source = _locked(source, Lock(clause.strength == "UPDATE", clause.if_taken), aliases)
    return source


def _alias(name: nodes.TableName, namespace: Namespace) -> str:
    for qualifier in namespace.qualifiers:
        if qualifier.matches(name):
            return qualifier.alias
    shown = ".".join(map(quote_name, filter(None, (name.database, name.name))))
    raise SqlError(Er.UNRESOLVED_TABLE_LOCK, f"Unresolved table name {shown} in locking clause.")


def _locked(source: Source, lock: Lock, aliases: set[str]) -> Source:
    """No aliases stand for all."""
    if isinstance(source, Join):
        left, right = _locked(source.left, lock, aliases), _locked(source.right, lock, aliases)
        return replace(source, left=left, right=right)
    if not isinstance(source, TableScan | Derived) or (aliases and source.alias not in aliases):
        return source
    if isinstance(source, Derived):
        return replace(source, query=_within(source.query, lock))
    return (
        source
        if source.lock and source.lock.exclusive > lock.exclusive
        else replace(source, lock=lock)
    )


def _within(query: Query, lock: Lock) -> Query:
    match query:
        case Select(source=Source() as source):
            return replace(query, source=_locked(source, lock, set()))
        case SetOperation():
            return replace(query, inputs=tuple(_within(each, lock) for each in query.inputs))
        case With():
            return replace(query, query=_within(query.query, lock))
    return query
