"""The locks of LOCK TABLES, which outlast a connection's transactions."""

from collections.abc import Iterable, Mapping

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Storage, Table
from qe.engines.duckdb.cursor import Interrupts
from qe.storage.claims import DEFINITION, ROWS, UNSEEN, Claims, Name
from qe.storage.locks import LockManager, Mode


class TableLocks:
    def __init__(self, manager: LockManager, interrupts: Interrupts) -> None:
        self.in_force = False
        self.held: dict[int, bool] = {}  # by table id; true for WRITE
        self._claims = Claims(manager, interrupts, {})

    def acquire(self, wanted: Mapping[Table, bool], seconds: float) -> None:
        self.in_force = True
        self._claims.begin_statement(seconds)
        for id, writes in sorted((table.id, writes) for table, writes in wanted.items()):
            self._claims.wait_for(Name(id, DEFINITION), Mode.SHARED)
            self._claims.wait_for(Name(id, ROWS), Mode.EXCLUSIVE if writes else Mode.SHARED)
            if writes:
                self._claims.wait_for(Name(id, UNSEEN), Mode.SOME_EXCLUSIVE)
            self.held[id] = writes

    def require_writable(self, tables: Iterable[Table]) -> None:
        for table in tables if self.in_force else ():
            if table.storage is Storage.BASE and table.id not in self.held:
                message = f"Table '{table.name}' was not locked with LOCK TABLES"
                raise SqlError(Er.TABLE_NOT_LOCKED, message)
            if table.storage is Storage.BASE and not self.held[table.id]:
                message = f"Table '{table.name}' was locked with a READ lock and can't be updated"
                raise SqlError(Er.TABLE_NOT_LOCKED_FOR_WRITE, message)

    def release(self) -> None:
        self.in_force = False
        self.held.clear()
        self._claims.release(())
