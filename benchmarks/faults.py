"""Kill a server again and again under writes, DDL and loads, and check what it comes back with.

    python -m benchmarks.faults --kills 100 --seed 1

After each restart, every acknowledged statement must have its effect and its audit record, and
the one that was in flight must have all of its effect or none, and one record if it had any.
The seed fixes what is sent and
when the kills come; how the connections interleave is up to the machine.
"""

from __future__ import annotations

import argparse
import json
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pymysql

from benchmarks.fault_records import Witness
from fe.testing import TemporaryServer, temporary_server
from qe.base.folder import DATA_FILE

_CONNECTION_LOST = (0, 2003, 2006, 2013)


class Broken(AssertionError):
    """A promise was not kept."""


@dataclass(frozen=True)
class Step:
    """Statements that take effect together, and what the worker's probe must show after them."""

    statements: list[str]
    state: Any


def connect(server: TemporaryServer, database: str | None = "faults") -> Any:
    return pymysql.connect(
        host=server.host,
        port=server.port,
        user="root",
        database=database,
        autocommit=True,
        local_infile=True,
        ssl_disabled=True,
    )


def rows(connection: Any, sql: str) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return list(cursor.fetchall())


class Worker:
    """One connection's work. It knows the state that its acknowledged steps have led to."""

    setup: tuple[str, ...] = ()
    state: Any

    def __init__(self, chance: random.Random, scratch: Path) -> None:
        self.chance = chance
        self.scratch = scratch
        self.in_flight: Step | None = None
        self.last_sent = ""  # its mark
        self.busy = threading.Event()

    def next_step(self) -> Step:
        raise NotImplementedError

    def probe(self, connection: Any) -> Any:
        raise NotImplementedError

    def work(self, connection: Any, witness: Witness) -> None:
        try:
            while True:
                self.in_flight = self.next_step()
                for sql in self.in_flight.statements:
                    mark = self.last_sent = witness.mark()
                    rows(connection, f"/* {mark} */ {sql}")
                    witness.acknowledged.add(mark)
                self.state, self.in_flight = self.in_flight.state, None
                self.busy.set()
        except pymysql.Error as error:
            if error.args[0] not in _CONNECTION_LOST:
                raise
        except AttributeError:  # PyMySQL ends a file's upload on the socket that it has just lost
            if connection.open:
                raise
        finally:
            self.busy.set()

    def verify(self, connection: Any, witness: Witness) -> None:
        found = self.probe(connection)
        allowed = [self.state, *([self.in_flight.state] if self.in_flight else [])]
        if found not in allowed:
            raise Broken(f"{type(self).__name__} finds {found}, not one of {allowed}")
        if found != self.state:
            witness.committed.add(self.last_sent)
        self.state, self.in_flight = found, None
        self.busy.clear()


class Inserter(Worker):
    setup = ("CREATE TABLE events (id INT AUTO_INCREMENT PRIMARY KEY, n INT, note VARCHAR(20))",)
    state = (0, 0)

    def next_step(self) -> Step:
        numbers = [self.chance.randrange(1000) for _ in range(self.chance.choice([1, 5, 2000]))]
        values = ",".join(f"({n},'note {n}')" for n in numbers)
        state = (self.state[0] + len(numbers), self.state[1] + sum(numbers))
        return Step([f"INSERT INTO events (n, note) VALUES {values}"], state)

    def probe(self, connection: Any) -> Any:
        return rows(connection, "SELECT COUNT(DISTINCT id), IFNULL(SUM(n), 0) FROM events")[0]


class Banker(Worker):
    setup = (
        "CREATE TABLE accounts (id INT PRIMARY KEY, balance BIGINT)",
        "CREATE TABLE ledger (amount INT)",
    )
    state = (0, 0)

    def next_step(self) -> Step:
        amount, account = self.chance.randrange(1, 100), self.chance.randrange(10)
        statements = [
            "BEGIN",
            f"INSERT INTO accounts VALUES ({account}, {amount}) "
            f"ON DUPLICATE KEY UPDATE balance = balance + {amount}",
            "SAVEPOINT before_mistake",
            "UPDATE accounts SET balance = 0",
            "ROLLBACK TO before_mistake",
            f"INSERT INTO ledger VALUES ({amount})",
            "COMMIT",
        ]
        return Step(statements, (self.state[0] + amount,) * 2)

    def probe(self, connection: Any) -> Any:
        balances = "SELECT IFNULL(SUM(balance), 0) FROM accounts"
        return rows(connection, f"SELECT ({balances}), IFNULL(SUM(amount), 0) FROM ledger")[0]


class Transferrer(Worker):
    """Several of these move money among the same rows. Each knows its own transfers."""

    setup = (
        "CREATE TABLE IF NOT EXISTS purse (id INT PRIMARY KEY, balance BIGINT)",
        "CREATE TABLE IF NOT EXISTS transfer (who BIGINT, n INT, payer INT, payee INT, amount INT,"
        " PRIMARY KEY (who, n))",
        "INSERT IGNORE INTO purse VALUES " + ", ".join(f"({id}, 0)" for id in range(6)),
    )
    state = (0, 0)
    _UNEXPLAINED = (
        "SELECT COUNT(*) FROM purse WHERE balance <> (SELECT"
        " IFNULL(SUM(amount * ((payee = id) - (payer = id))), 0) FROM transfer)"
    )

    def __init__(self, chance: random.Random, scratch: Path) -> None:
        super().__init__(chance, scratch)
        self.who = chance.randrange(2**60)

    def next_step(self) -> Step:
        (payer, payee), amount = self.chance.sample(range(6), 2), self.chance.randrange(1, 100)
        level = self.chance.choice(["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
        count = self.state[0]
        statements = [
            f"SET TRANSACTION ISOLATION LEVEL {level}",
            "BEGIN",
            f"SELECT * FROM purse WHERE id IN ({payer}, {payee}) FOR UPDATE",
            f"SET @had = (SELECT balance FROM purse WHERE id = {payer} FOR UPDATE)",
            f"UPDATE purse SET balance = @had - {amount} WHERE id = {payer}",
            f"UPDATE purse SET balance = balance + {amount} WHERE id = {payee}",
            f"INSERT INTO transfer VALUES ({self.who}, {count}, {payer}, {payee}, {amount})",
            "COMMIT",
        ]
        return Step(statements, (count + 1, 0))

    def probe(self, connection: Any) -> Any:
        own = f"SELECT COUNT(*) FROM transfer WHERE who = {self.who}"
        return rows(connection, f"SELECT ({own}), ({self._UNEXPLAINED})")[0]


class Cascader(Worker):
    """Its state is the ids of the families, each of which is whole in all three generations."""

    setup = (
        "CREATE TABLE parent (id INT PRIMARY KEY)",
        "CREATE TABLE child (id INT PRIMARY KEY, parent INT,"
        " FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE grandchild (child INT,"
        " FOREIGN KEY (child) REFERENCES child (id) ON DELETE CASCADE)",
    )
    state: tuple[tuple[int, ...], ...] = ((), (), ())

    def next_step(self) -> Step:
        ids = self.state[0]
        new = max(ids, default=0) + 1
        if len(ids) > 3:
            statements, ids = [f"DELETE FROM parent WHERE id = {ids[0]}"], ids[1:]
        elif ids and self.chance.random() < 0.3:
            statements = [f"UPDATE parent SET id = {new} WHERE id = {ids[0]}"]
            ids = (*ids[1:], new)
        else:
            statements = [
                "BEGIN",
                f"INSERT INTO parent VALUES ({new})",
                f"INSERT INTO child VALUES ({new}, {new})",
                f"INSERT INTO grandchild VALUES ({new})",
                "COMMIT",
            ]
            ids = (*ids, new)
        return Step(statements, (ids,) * 3)

    def probe(self, connection: Any) -> Any:
        youngest = "SELECT IFNULL(parent, 0) FROM grandchild LEFT JOIN child ON id = child"
        queries = ("SELECT id FROM parent", "SELECT parent FROM child", youngest)
        return tuple(tuple(sorted(id for (id,) in rows(connection, sql))) for sql in queries)


class Loader(Worker):
    """Writes enough to bring checkpoints about, and deletes enough for them to move rows."""

    setup = ("CREATE TABLE loaded (batch INT, line INT, filler TEXT, PRIMARY KEY (batch, line))",)
    state: tuple[tuple[int, int], ...] = ()

    def next_step(self) -> Step:
        if len(self.state) > 3:
            return Step([f"DELETE FROM loaded WHERE batch = {self.state[0][0]}"], self.state[1:])
        batch = self.state[-1][0] + 1 if self.state else 0
        count = self.chance.randrange(1, 40_000)
        path = self.scratch / "load.tsv"
        path.write_text("".join(f"{batch}\t{line}\t{line:0200}\n" for line in range(count)))
        load = f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE loaded"
        return Step([load], (*self.state, (batch, count)))

    def probe(self, connection: Any) -> Any:
        return tuple(rows(connection, "SELECT batch, COUNT(*) FROM loaded GROUP BY 1 ORDER BY 1"))


class Definer(Worker):
    """Its state is the name and the rows of its table, if there is one."""

    state: tuple[Any, ...] = ()
    _CYCLE = (
        ("CREATE TABLE made AS SELECT 1 AS a UNION SELECT 2", ("made", (1,), (2,))),
        ("ALTER TABLE made ADD b INT NOT NULL DEFAULT 7", ("made", (1, 7), (2, 7))),
        ("ALTER TABLE made MODIFY a CHAR(3), RENAME moved", ("moved", ("1", 7), ("2", 7))),
        ("TRUNCATE moved", ("moved",)),
        ("DROP TABLE moved FORCE", ()),
    )

    def next_step(self) -> Step:
        position = [state for _, state in self._CYCLE].index(self.state)
        sql, state = self._CYCLE[(position + 1) % len(self._CYCLE)]
        return Step([sql], state)

    def probe(self, connection: Any) -> Any:
        names = [name for (name,) in rows(connection, "SHOW TABLES LIKE 'm%'")]
        return tuple(
            part for name in names for part in (name, *sorted(rows(connection, f"TABLE {name}")))
        )


def run(kills: int, seed: int, witness: Witness | None = None) -> int:
    """Return the number of statements that were acknowledged."""
    chance, witness = random.Random(seed), witness or Witness()
    with (
        temporary_server(enforce_foreign_keys=True) as server,
        tempfile.TemporaryDirectory() as scratch,
    ):
        kinds = (Inserter, Banker, *[Transferrer] * 3, Cascader, Loader, Definer)
        workers: list[Worker] = [
            kind(random.Random(chance.random()), Path(scratch)) for kind in kinds
        ]
        with closing(connect(server, None)) as connection:
            for sql in (
                "CREATE DATABASE faults",
                "USE faults",
                *(s for w in workers for s in w.setup),
            ):
                rows(connection, sql)
        for _ in range(kills):
            _work_until_killed(server, workers, witness, chance.uniform(0, 1))
            server.start()
            with closing(connect(server)) as connection:
                for worker in workers:
                    worker.verify(connection, witness)
        server.stop()
        if complaints := list(witness.complaints(server.data_dir)):
            raise Broken(f"The audit log is wrong: {'; '.join(complaints)}")
        _verify_stored_tables(server.data_dir)
        return len(witness.acknowledged)


def _work_until_killed(
    server: TemporaryServer, workers: list[Worker], witness: Witness, seconds: float
) -> None:
    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            running = [pool.submit(worker.work, connect(server), witness) for worker in workers]
            for worker in workers:
                worker.busy.wait(60)
            time.sleep(seconds)
            if server.process.poll() is not None:
                raise Broken(f"The server ended by itself:\n{server.stderr}")
            reader = connect(server)
            witness.begin_reading(reader)
        finally:
            server.kill()
        for future in running:
            future.result()


def _verify_stored_tables(data_dir: Path) -> None:
    """The file holds the tables of the catalog, with their columns, and no others."""
    with duckdb.connect(data_dir / DATA_FILE, read_only=True) as file:
        bodies = file.execute("SELECT body FROM records WHERE kind = 'table'").fetchall()
        stored = file.execute(
            "SELECT table_name, column_name FROM duckdb_columns() WHERE table_name ~ 't[0-9]+'"
        ).fetchall()
    tables = (json.loads(body) for (body,) in bodies)
    listed = {(f"t{t['id']}", f"c{column['id']}") for t in tables for column in t["columns"]}
    if differing := listed ^ set(stored):
        raise Broken(f"Catalog and data disagree on {sorted(differing)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    witness = Witness()
    count = run(options.kills, options.seed, witness)
    print(f"{options.kills} kills, {count} acknowledged statements, none lost or half applied")
    print(witness.summary())


if __name__ == "__main__":
    main()
