"""Portico, with its audit log on, beside bare DuckDB in process and a real MySQL.

usage: python -m benchmarks.compare [PART...] [--scale 1]

MySQL's programs are looked for in $MYSQL_BIN, then on the PATH. Generated data is kept in
$BENCH_CACHE, or else in .bench.
"""

import argparse
import contextlib
import hashlib
import itertools
import statistics
import subprocess
import tempfile
import time
from decimal import Decimal
from pathlib import Path

from benchmarks import analytic, tpc, tpch
from benchmarks.bench import ROUNDS, Bench, Pair, mysql_program, report, require_agreement
from benchmarks.load import TABLE, insert_of
from benchmarks.measuring import MB, connect, fresh_database, in_turns, run, seconds
from fe.testing import temporary_server
from tests.harness.packets import Cap
from tests.harness.wire import Connections


def tpch_small(bench):
    ours, theirs = bench.small_tpch
    named = tpc.queries("tpch")
    for name, _ in tpch.differences(named, ours, theirs):
        raise SystemExit(f"The answers to {name} differ")
    queries = named.values()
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
    pair = Pair(bench, "look_up")
    ours, bare = pair.ours, pair.bare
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
    report("SELECT 1", *(time / 1000 for time in times), "MySQL", "at most 3")


def start(bench):
    def first_answer():
        began = time.perf_counter()
        with temporary_server() as server:
            assert run(connect(server.port), "SELECT 1") == [(1,)]
            return time.perf_counter() - began

    median = statistics.median(first_answer() for _ in range(ROUNDS))
    print(f"{'Start to first answer':42} {median:7.2f} s{'':29}under 2 s")


_BESIDE_DUCKDB = analytic.tpch, analytic.everyday, analytic.partitions, analytic.tpcds
_OTHERS = start, select_one, look_up, inserts, tpch_small, export
PARTS = {part.__name__: part for part in (*_OTHERS, *_BESIDE_DUCKDB, analytic.primitives)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--scale", type=float, default=1, help="of the data beside DuckDB")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    print(f"{'Work':42} {'Portico':>9} {'Other':>9} {'':7} {'Ratio':>8}  Target")
    with contextlib.ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        bench = Bench(folder, cleanup, arguments.scale)
        for name in dict.fromkeys(arguments.parts or PARTS):
            PARTS[name](bench)


if __name__ == "__main__":
    main()
