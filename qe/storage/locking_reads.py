"""Locking what a statement reads: FOR UPDATE, FOR SHARE, and what the isolation level adds.

The rows are found and locked first. The statement itself then runs on the same committed state,
so that it gives no row which it has not locked.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from analysis.base import types
from analysis.base.errors import Er, SqlError
from analysis.base.tree import N, Node, find, rewrite
from analysis.bound.expressions import Call, Expr, Literal, SortKey, reference
from analysis.bound.queries import Lock, TableScan
from analysis.catalog.schema import Table
from analysis.functions.coercion import conjunction, negation
from analysis.inspection.reads import Block, Read, blocks_of, lookups_of, with_row_id
from analysis.statements.writes.bound import BoundWrite
from qe.engines.duckdb.cursor import relations_of
from qe.engines.duckdb.lowering import lower_query
from qe.engines.engine import Inputs
from qe.storage.claims import MOST_ROW_LOCKS, Again
from qe.storage.keys import Sought, sought_by
from qe.storage.locks import Mode
from qe.storage.meeting import meeting, narrowed_by_join, within_limit
from qe.storage.moment import Moment
from qe.storage.spool import Staged
from qe.storage.transaction import Transaction
from qe.storage.view import View

SHARE = Lock(exclusive=False)
_SKIP = "SKIP LOCKED"
_FALSE = Literal(types.BOOL, False)


_Skipped = dict[int, list[int] | None]  # by the identity of a scan, its rows; None for all


class ReadLocker:
    """Serves all the attempts of one statement."""

    def __init__(
        self,
        transaction: Transaction,
        root: Node,
        inputs: Inputs,
        implied: Lock | None,
    ) -> None:
        """`implied` is for the scans that ask for no lock. The rows of a write's target are
        locked by the write, once it has computed them."""
        self._transaction = transaction
        self._relations = relations_of(
            {
                key: rows
                for key, rows in inputs.items()
                if not isinstance(rows, pa.RecordBatchReader)
            }
        )
        self._blocks: list[tuple[Block, list[tuple[Read, Lock]]]] = []
        self._targets: list[Read] = []
        self._by_block: list[list[tuple[Read, Lock]]] = []  # both of those
        self._missed: set[int] = set()  # look-ups that have not found all that they named
        self._sought: dict[int, Sought | None] = {}
        self._first_rows: dict[int, tuple[SortKey, int]] = {}
        self._limits: dict[int, Expr | None] = {}
        self._narrowed: dict[int, Read] = {}
        self._unlocked: set[int] = set()
        for block in blocks_of(root):
            locked, targets = [], []
            for read in block.reads:
                if isinstance(root, BoundWrite) and root.changes_rows_of(read.scan):
                    targets.append(read)
                elif lock := read.scan.lock or implied:
                    locked.append((read, lock))
                else:
                    self._unlocked.add(read.scan.table.id)
            if transaction.isolation.repeats and (first_rows := block.first_rows):
                self._first_rows[id(block.reads[0])] = first_rows
            self._targets += targets
            self._by_block.append([*((read, Lock(exclusive=True)) for read in targets), *locked])
            if locked:
                self._blocks.append((block, locked))
        self._unlocked -= {read.scan.table.id for read in self._all_locked()}

    def _all_locked(self) -> list[Read]:
        return [*self._targets, *(read for _, locked in self._blocks for read, _ in locked)]

    @property
    def tables(self) -> list[Table]:
        return [read.scan.table for read in self._all_locked()]

    @property
    def is_explicit(self) -> bool:
        return any(read.scan.lock for _, locked in self._blocks for read, _ in locked)

    @property
    def names_its_rows(self) -> bool:
        """Whether a write's targets are found by their keys, once `lock` has run."""
        return all(self._sought.get(id(read)) for read in self._targets)

    @property
    def is_exclusive(self) -> bool:
        return any(lock.exclusive for _, locked in self._blocks for _, lock in locked)

    def lock(self, statement: N) -> N:
        """Within an attempt. Gives the statement, held to the rows that it has locked."""
        transaction, claims = self._transaction, self._transaction.claims
        transaction.pin(None)
        skipped: _Skipped = {}
        narrow: list[Read] = []  # a block comes before the subqueries that refer to it
        for guarded in self._by_block:
            for read, lock in sorted(guarded, key=lambda pair: not pair[0].conditions):
                if lock.if_taken == _SKIP:
                    skipped[id(read.scan)] = claims.taken_by_others(read.scan.table, _mode(lock))
                else:
                    with self._patience(lock):
                        guard = self._guard(read, narrow)
                    narrow += [guard] * bool(guard.conditions)
        if not self._blocks:
            return statement
        moment = Moment(transaction.store, transaction.interrupts)
        view = View(
            transaction.store, transaction.interrupts, transaction.changes, moment, self._elsewhere
        )
        transaction.pin(view)
        uses = Counter(id(read.scan) for _, locked in self._blocks for read, _ in locked)
        restrictions = _skipping(statement, skipped)
        for block, locked in self._blocks:
            found = self._row_ids(view, block, [read for read, _ in locked], skipped)
            for (read, lock), row_ids in zip(locked, found, strict=True):
                with self._patience(lock):
                    self._lock_rows(read, lock, row_ids)
                chosen = block.is_limited and not read.optional and uses[id(read.scan)] == 1
                if chosen and len(row_ids) <= MOST_ROW_LOCKS:  # another run might choose others
                    earlier = restrictions.get(id(read.scan), [])
                    restrictions[id(read.scan)] = [*earlier, _is_among(read.scan, row_ids)]
        return _restricted(statement, restrictions)

    def lock_targets(self, table: Table, staged: Staged, position: int) -> None:
        """The rows that a write has matched, whose ids are that column of its own."""
        self._transaction.expect(table, staged.count)
        if self._transaction.is_bulk(table):
            return
        row_ids = {id for chunk in staged for id in chunk.column(position).drop_null().to_pylist()}
        self._transaction.lock_rows(table, list(row_ids), Mode.EXCLUSIVE)
        reads = [read for read in self._targets if read.scan.table.id == table.id]
        for read in reads:
            self._check_found(read, len(row_ids) if len(reads) == 1 else 0)

    def _elsewhere(self, table_id: int) -> View | None:
        """What is not locked is read from the transaction's snapshot, as in InnoDB."""
        transaction = self._transaction
        snapshot = transaction.snapshot
        if table_id in self._unlocked and snapshot and snapshot.misses_writes(table_id):
            return View(transaction.store, transaction.interrupts, transaction.changes, snapshot)
        return None

    # Rows that are not there

    def _guard(self, read: Read, partners: Sequence[Read]) -> Read:
        """Gives the read, with all that is known of its rows. The partners are guarded."""
        transaction, table = self._transaction, read.scan.table
        if id(read) not in self._sought:
            found = sought_by(filter(None, [read.lookup]), transaction.latest.table)
            self._sought[id(read)] = found[0] if found else None
        sought = self._sought[id(read)]
        if sought is not None and sought.key is not None:
            transaction.claims.await_keys(table, sought.key.sql, sought.values)
        if transaction.isolation.repeats and (sought is None or id(read) in self._missed):
            narrowed = self._narrowed[id(read)] = narrowed_by_join(
                read, partners, transaction.latest
            )
            claimed = narrowed
            if (limit := self._limit_of(read)) is not None:
                claimed = replace(narrowed, conditions=(*narrowed.conditions, limit))
            self._limits[id(read)] = limit
            transaction.store.ranges.claim(transaction.claims, claimed, transaction.interrupts)
            return claimed
        return read

    def _limit_of(self, read: Read) -> Expr | None:
        first_rows = self._first_rows.get(id(read))
        return within_limit(read, *first_rows, self._transaction.latest) if first_rows else None

    def _check_found(self, read: Read, count: int) -> None:
        """The lock on a row stands for its key too. For a key without one it takes a range."""
        if (limit := self._limits.get(id(read))) and limit != self._limit_of(read):
            raise Again  # rows have gone between claiming the range and locking them
        sought = self._sought.get(id(read))
        missed = sought is not None and count < len(set(sought.values))
        if missed and self._transaction.isolation.repeats and id(read) not in self._missed:
            self._missed.add(id(read))
            raise Again

    # Rows that are

    def _row_ids(
        self, view: View, block: Block, reads: Sequence[Read], skipped: _Skipped
    ) -> list[Collection[int]]:
        """One more than can be locked, at the most."""
        select = _restricted(block.select, _skipping(block.select, skipped))
        if (query := replace(block, select=select).row_ids(reads)) is None:
            return [self._meeting(view, read, skipped) for read in reads]
        sql = f"FROM ({lower_query(query)}) LIMIT {MOST_ROW_LOCKS + 1}"
        rows = view.table(sql, self._relations, sought_by(lookups_of(query), view.table))
        if len(rows) > MOST_ROW_LOCKS:  # a join may have repeated a few rows very often
            return [self._meeting(view, read, skipped) for read in reads]
        repeats = self._transaction.isolation.repeats
        return [
            self._meeting(view, read, skipped)
            if read.excludes and repeats
            else set(column.drop_null().to_pylist())
            for read, column in zip(reads, rows.columns, strict=True)
        ]

    def _meeting(self, view: View, read: Read, skipped: _Skipped) -> set[int]:
        """All the rows that meet the table's own conditions."""
        found = meeting(self._narrowed.get(id(read), read), None, MOST_ROW_LOCKS + 1, view)
        taken = skipped.get(id(read.scan), [])
        return set() if taken is None else set(found).difference(taken)

    def _lock_rows(self, read: Read, lock: Lock, row_ids: Collection[int]) -> None:
        try:
            self._transaction.lock_rows(read.scan.table, list(row_ids), _mode(lock))
        except Again:
            if lock.if_taken == _SKIP and len(row_ids) <= MOST_ROW_LOCKS:
                raise Again from None  # another was quicker: look again, without waiting
            raise
        if lock.if_taken != _SKIP:
            self._check_found(read, len(row_ids))

    @contextmanager
    def _patience(self, lock: Lock) -> Iterator[None]:
        try:
            yield
        except Again as again:
            if again.names and lock.if_taken == "NOWAIT":
                message = "Statement aborted because lock(s) could not be acquired immediately"
                raise SqlError(Er.LOCK_NOWAIT, f"{message} and NOWAIT is set.") from None
            raise


def _mode(lock: Lock) -> Mode:
    return Mode.EXCLUSIVE if lock.exclusive else Mode.SHARED


def _is_among(scan: TableScan, row_ids: Collection[int]) -> Expr:
    listed = (Literal(types.BIGINT, row_id) for row_id in row_ids)
    return Call(types.BOOL, "in", (reference(with_row_id(scan)[1]), *listed)) if row_ids else _FALSE


def _skipping(root: Node, skipped: _Skipped) -> dict[int, list[Expr]]:
    scans = (scan for scan in find(root, TableScan) if id(scan) in skipped) if skipped else ()
    pairs = ((scan, skipped[id(scan)]) for scan in scans)
    return {
        id(scan): [_FALSE if taken is None else negation(_is_among(scan, taken))]
        for scan, taken in pairs
    }


def _restricted(root: N, restrictions: Mapping[int, list[Expr]]) -> N:
    """By the identity of each scan."""

    def restricted(node: Node) -> Node | None:
        if not isinstance(node, TableScan) or id(node) not in restrictions:
            return None
        tests = filter(None, [node.restriction, *restrictions[id(node)]])
        return replace(with_row_id(node)[0], restriction=conjunction(tests))

    return rewrite(root, restricted) if restrictions else root
