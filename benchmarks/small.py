"""Statements of one row on a large table with a primary and a random unique key.

    python -m benchmarks.small [--rows N]

Portico, over the wire and with its audit log, runs beside bare DuckDB in process with two indexes.
Both sync each commit. The statements alternate, and each figure is a median.
"""

import argparse
import hashlib
import itertools
import multiprocessing
import random
import statistics
import tempfile
import time

import duckdb

from benchmarks.measuring import connect, fresh_database, in_turns, run, seconds
from fe.testing import temporary_server

TABLE = "CREATE TABLE t (id BIGINT PRIMARY KEY, token VARCHAR(32) UNIQUE, n INT, note VARCHAR(40))"
ROUNDS = 200


def token(number):
    return hashlib.md5(str(number).encode()).hexdigest()


def insert_of(number):
    return f"INSERT INTO t VALUES ({number}, '{token(number)}', 0, 'note {number}')"


def fill(portico, bare, rows):
    run(portico, TABLE, "CREATE TABLE digit (d BIGINT)")
    run(portico, "INSERT INTO digit VALUES " + ", ".join(f"({d})" for d in range(1000)))
    digits = f"digit a, digit b, digit c WHERE a.d <= {rows // 10**6}"
    numbers = f"SELECT a.d * 1000000 + b.d * 1000 + c.d AS i FROM {digits}"
    values = (
        f"SELECT i, MD5(CAST(i AS CHAR)), 0, CONCAT('note ', i) FROM ({numbers}) s WHERE i < {rows}"
    )
    run(portico, f"INSERT INTO t {values} ORDER BY i")
    bare.execute(TABLE)
    bare.execute(f"INSERT INTO t SELECT i, md5(i::TEXT), 0, 'note ' || i FROM range({rows}) r(i)")
    bare.execute("CHECKPOINT")


def compare(portico, bare, rows):
    stored = iter(random.Random(1).sample(range(rows), 10 * ROUNDS))
    new = itertools.count(rows)
    kinds = {
        "INSERT": lambda: insert_of(next(new)),
        "INSERT in a transaction": lambda: insert_of(next(new)),
        "UPDATE by primary key": lambda: f"UPDATE t SET n = n + 1 WHERE id = {next(stored)}",
        "UPDATE by unique key": lambda: f"UPDATE t SET n = 7 WHERE token = '{token(next(stored))}'",
        "DELETE by primary key": lambda: f"DELETE FROM t WHERE id = {next(stored)}",
        "Look-up by primary key": lambda: f"SELECT * FROM t WHERE id = {next(stored)}",
        "Look-up by unique key": lambda: f"SELECT * FROM t WHERE token = '{token(next(stored))}'",
    }
    ratios = []
    for name, statement in kinds.items():
        ours, theirs = itertools.tee([statement() for _ in range(ROUNDS)])
        around = ("BEGIN", "COMMIT") if "transaction" in name else ("SELECT 1", "SELECT 1")
        run(portico, around[0]), bare.execute(around[0])
        times = in_turns(
            ROUNDS,
            lambda ours=ours: run(portico, next(ours)),
            lambda theirs=theirs: bare.execute(next(theirs)).fetchall(),
        )
        run(portico, around[1]), bare.execute(around[1])
        ratios.append(times[0] / times[1])
        print(f"{name:28} {times[0] * 1000:6.2f} ms {times[1] * 1000:6.2f} ms {ratios[-1]:6.2f} x")
    print(f"{'Geometric mean':48} {statistics.geometric_mean(ratios):6.2f} x")
    check = "SELECT COUNT(*), SUM(id), SUM(n) FROM t"
    if run(portico, check) != bare.execute(check).fetchall():
        raise SystemExit("The tables differ")


def write_for(port, first, lasting):
    connection, deadline = connect(port, "small"), time.monotonic() + lasting
    count = 0
    while time.monotonic() < deadline:
        run(connection, insert_of(first + count))
        count += 1
    return count / lasting


def writers(port):
    with multiprocessing.get_context("spawn").Pool(8) as pool:
        pool.starmap(write_for, [(port, 10**9 + n * 10**6, 1) for n in range(8)])
        one = pool.apply(write_for, (port, 2 * 10**9, 4))
        eight = sum(pool.starmap(write_for, [(port, 3 * 10**9 + n * 10**6, 4) for n in range(8)]))
    print(f"INSERTs a second: {one:.0f} of one writer, {eight:.0f} of eight, {eight / one:.2f} x")


def long_transaction(port):
    """Each of its statements comes after a commit of another connection."""
    own, other, numbers = connect(port, "small"), connect(port, "small"), itertools.count(10**10)

    def step():
        run(other, insert_of(next(numbers)))
        first = next(numbers)
        return seconds(run, own, insert_of(first), f"UPDATE t SET n = 1 WHERE id = {first}")

    run(own, "BEGIN")
    times = [step() for _ in range(2000)]
    run(own, "COMMIT")
    early, late = (statistics.median(part) * 1000 for part in (times[:200], times[-200:]))
    print(f"A step of a long transaction: {early:.2f} ms at first, {late:.2f} ms after 2,000")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with temporary_server() as server, tempfile.TemporaryDirectory() as folder:
        portico, bare = fresh_database(server.port, "small"), duckdb.connect(f"{folder}/bare.db")
        fill(portico, bare, rows)
        compare(portico, bare, rows)
        writers(server.port)
        long_transaction(server.port)


if __name__ == "__main__":
    main()
