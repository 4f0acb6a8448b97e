"""Portico, with its audit log on, beside bare DuckDB in process and a real MySQL.

usage: python -m benchmarks.compare SCHEMA.sql QUERIES.sql [--only NAME...]

MySQL's programs are looked for in $MYSQL_BIN, then on the PATH.
"""

import argparse
import contextlib
import hashlib
import itertools
import math
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path

import duckdb

from benchmarks import tpch
from benchmarks.load import TABLE, insert_of
from benchmarks.measuring import MB, connect, fresh_database, in_turns, run, seconds
from fe.testing import temporary_server
from tests.harness.packets import (
    Cap,
)
from tests.harness.reference_mysql import reference_mysql
from tests.harness.wire import Connections

ROUNDS = 5


def report(work, ours, theirs, other, target=""):
    def shown(time):
        return f"{time:.2f} s" if time >= 0.1 else f"{time * 1000:.3g} ms"

    times = f"{shown(ours):>9} {shown(theirs):>9} {other:7}"
    print(f"{work:42} {times} {ours / theirs:6.2f} x  {target}", flush=True)


def require_agreement(name, ours, theirs):
    """DuckDB divides in floating point, where MySQL rounds to four more places."""

    def same(left, right):
        if isinstance(right, float):
            return math.isclose(left, right, rel_tol=1e-9, abs_tol=1e-4)
        return left == right

    pairs = zip(itertools.chain(*ours), itertools.chain(*theirs), strict=True)
    if not all(itertools.starmap(same, pairs)):
        raise SystemExit(f"The answers to {name} differ")


def mysql_program(name):
    found = shutil.which(name, path=os.environ.get("MYSQL_BIN")) or shutil.which(name)
    if found is None:
        raise SystemExit(f"{name} is not in $MYSQL_BIN or on the PATH")
    return found


@dataclass
class Bench:
    schema: dict
    queries: dict
    folder: Path
    cleanup: contextlib.ExitStack

    @cached_property
    def portico(self):
        return self.cleanup.enter_context(temporary_server()).port

    @cached_property
    def mysql(self):
        server = reference_mysql(mysql_program("mysqld"), "--innodb-buffer-pool-size=2G")
        return self.cleanup.enter_context(server)

    def data(self, scale):
        folder = self.folder / f"scale-{scale}"
        if not folder.exists():
            tpch.generate(scale, folder)
        return folder

    def bare(self, name):
        return duckdb.connect(self.folder / f"{name}.duckdb")

    @cached_property
    def small_tpch(self):
        """Connections to Portico and MySQL, each with TPC-H at scale 0.1."""
        connections = [fresh_database(port, "small") for port in (self.portico, self.mysql)]
        for connection in connections:
            tpch.load(connection, self.schema, self.data(0.1))
        return connections


def tpch_large(bench):
    folder = bench.data(1)
    ours, bare = fresh_database(bench.portico, "large"), bench.bare("large")
    loads = []
    for table, definition in bench.schema.items():
        run(ours, definition)
        bare.execute(definition)
        load, copy = tpch.load_statement(ours, table, folder), f"COPY {table} FROM ? (HEADER)"
        file = [str(folder / f"{table}.csv")]
        loads.append((seconds(run, ours, load), seconds(bare.execute, copy, file)))
    report("LOAD DATA LOCAL, TPC-H 1", *map(sum, zip(*loads, strict=True)), "DuckDB", "at most 1.5")

    first, later = [], []
    for name, sql in bench.queries.items():
        both = lambda sql=sql: run(ours, sql), lambda sql=sql: bare.execute(sql).fetchall()
        first.append(in_turns(1, *both))
        later.append(in_turns(ROUNDS, *both))
        require_agreement(name, *(answer() for answer in both))
    report("TPC-H 1, first run", *map(sum, zip(*first, strict=True)), "DuckDB")
    report("TPC-H 1", *map(sum, zip(*later, strict=True)), "DuckDB", "at most 1.2")
    worst, times = max(zip(bench.queries, later, strict=True), key=lambda q: q[1][0] / q[1][1])
    report(f"  its worst query, {worst}", *times, "DuckDB")


def tpch_small(bench):
    ours, theirs = bench.small_tpch
    for name, _ in tpch.differences(bench.queries, ours, theirs):
        raise SystemExit(f"The answers to {name} differ")
    queries = bench.queries.values()
    times = in_turns(3, lambda: run(ours, *queries), lambda: run(theirs, *queries))
    report("TPC-H 0.1", *times, "MySQL", "at most 0.125")


def export(bench):
    sql = "SELECT * FROM lineitem"
    ports = [connection.port for connection in bench.small_tpch]

    def client(port, tls, output=subprocess.DEVNULL):
        address = ["--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot", f"--ssl-mode={tls}"]
        command = [mysql_program("mysql"), *address, "--quick", "small", "-e", sql]
        return subprocess.run(command, stdout=output, check=True).stdout

    def binary(port):
        """Only counts the packets: a driver in Python would take far longer than the server."""
        with Connections(port, database="small") as server:
            client = server.connect(Cap.MODERN)
            client.send_execute(client.prepare(sql))
            stream, packets = client.sock.makefile("rb", MB), 0
            while stream.read(int.from_bytes(stream.read(4)[:3], "little"))[0] != 0xFE:
                packets += 1
            assert packets > 600_000

    outputs = (client(port, "DISABLED", subprocess.PIPE).splitlines() for port in ports)
    require_agreement(
        "the export", *([[hashlib.md5(b"".join(sorted(o))).digest()]] for o in outputs)
    )
    for what, work, target in (
        ("mysql --quick", lambda port: client(port, "DISABLED"), "at most 1"),
        ("mysql --quick, TLS", lambda port: client(port, "REQUIRED"), ""),
        ("binary rows", binary, ""),
    ):
        times = in_turns(ROUNDS, *(lambda port=port, work=work: work(port) for port in ports))
        report(f"Export of lineitem, {what}", *times, "MySQL", target)


def inserts(bench):
    connections = [fresh_database(port, "inserts") for port in (bench.portico, bench.mysql)]
    for connection in connections:
        run(connection, TABLE.replace("id INT", "id INT PRIMARY KEY"))
    statements = [insert_of(MB, first=number * MB) for number in range(21)]
    turns = [[seconds(run, connection, sql) for connection in connections] for sql in statements]
    times = map(statistics.median, zip(*turns, strict=True))
    summary = "SELECT COUNT(*), SUM(price), MAX(name), MIN(day) FROM t"
    require_agreement("the INSERTs", *(run(connection, summary) for connection in connections))
    report("INSERT of 1 MB", *times, "MySQL", "at most 2")


def look_up(bench):
    ours, bare = fresh_database(bench.portico, "look_up"), bench.bare("look_up")
    for execute in (lambda sql: run(ours, sql), bare.execute):
        execute(TABLE.replace("id INT", "id INT NOT NULL"))
        execute(insert_of(5 * MB))

    def thousand(ask):
        keys = itertools.count(1, 7)

        def work():
            for key in itertools.islice(keys, 1000):
                [row] = ask(f"SELECT * FROM t WHERE id = {key}")
                assert row[:3] == (key, f"name number {key}", key % 997 + Decimal("0.25"))

        return work

    asks = lambda sql: run(ours, sql), lambda sql: bare.execute(sql).fetchall()
    times = in_turns(9, *map(thousand, asks))
    report("One row by id", *(time / 1000 for time in times), "DuckDB", "at most 1.8")


def select_one(bench):
    def thousand(connection):
        return lambda: run(connection, *["SELECT 1"] * 1000)

    times = in_turns(21, *(thousand(connect(port)) for port in (bench.portico, bench.mysql)))
    report("SELECT 1", *(time / 1000 for time in times), "MySQL", "at most 2")


def start(bench):
    def first_answer():
        began = time.perf_counter()
        with temporary_server() as server:
            assert run(connect(server.port), "SELECT 1") == [(1,)]
            return time.perf_counter() - began

    median = statistics.median(first_answer() for _ in range(ROUNDS))
    print(f"{'Start to first answer':42} {median:7.2f} s{'':29}under 1.5 s")


WORK = {
    work.__name__: work
    for work in (start, select_one, look_up, inserts, tpch_small, export, tpch_large)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("schema", type=tpch.read_schema)
    parser.add_argument("queries", type=tpch.read_queries)
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    arguments = parser.parse_args()
    print(f"{'Work':42} {'Portico':>9} {'Other':>9} {'':7} {'Ratio':>8}  Target")
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(arguments.schema, arguments.queries, folder, cleanup)
        for name in arguments.only:
            WORK[name](bench)


if __name__ == "__main__":
    main()
