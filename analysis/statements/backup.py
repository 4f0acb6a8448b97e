"""BACKUP TO CLIENT: the data folder as a result set, so that the server writes nowhere."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from analysis.analyzer import Analyzer
from analysis.base import types
from analysis.bound.expressions import Column
from analysis.catalog.privileges import Need, Privilege
from analysis.grammar import grammar
from analysis.statement import BoundStatement, Effect, Statement
from analysis.syntax.parser import Parser

_CONTENT = types.SqlType(types.Kind.TEXT, 2**24 - 1, collation=types.BINARY)


@dataclass(frozen=True, slots=True)
class BoundBackup(BoundStatement):
    @property
    def effect(self) -> Effect:
        return Effect.CONTROL

    def needs(self) -> Iterable[Need]:
        return [Need(Privilege.ADMIN)]

    @property
    def result_columns(self) -> tuple[Column, ...]:
        return Column(1, "path", types.varchar(255)), Column(2, "content", _CONTENT)


@dataclass(frozen=True, slots=True)
class BackupStmt(Statement):
    TYPE: ClassVar[str] = "BACKUP"

    def analyze(self, analyzer: Analyzer) -> BoundBackup:
        return BoundBackup()

    def to_sql(self) -> str:
        return "BACKUP TO CLIENT"


@grammar("BACKUP", "TO", "CLIENT")
def _backup(parser: Parser) -> BackupStmt:
    parser.expect("BACKUP", "TO", "CLIENT")
    return BackupStmt()
