"""Load TPC-H into two servers, and check that its queries give the same rows on both.

usage: python -m benchmarks.tpch PORT OTHER_PORT [--scale 0.01]
"""

import argparse
import re
import sys
from pathlib import Path

from benchmarks import tpc
from benchmarks.measuring import fresh_database, run

QUERIES = Path(__file__).with_name("queries")

# Without these MySQL takes hours. Portico needs none.
MYSQL_KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey", "n_regionkey"],
    "supplier": ["s_suppkey", "s_nationkey"],
    "customer": ["c_custkey", "c_nationkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey, ps_suppkey", "ps_suppkey"],
    "orders": ["o_orderkey", "o_custkey", "o_orderdate"],
    "lineitem": ["l_orderkey, l_linenumber", "l_partkey, l_suppkey", "l_suppkey", "l_shipdate"],
}


def schema():
    """Each table's CREATE statement, by its name."""
    found = re.finditer(r"CREATE TABLE (\w+)[^;]*", (QUERIES / "tpch_schema.sql").read_text())
    return {match[1]: match[0] for match in found}


def load(connection, folder):
    is_portico = "portico" in connection.get_server_info()
    for table, definition in schema().items():
        run(connection, definition)
        if not is_portico:
            primary, *others = MYSQL_KEYS[table]
            keys = [f"ADD PRIMARY KEY ({primary})", *(f"ADD KEY ({key})" for key in others)]
            run(connection, f"ALTER TABLE {table} {', '.join(keys)}")
        run(connection, load_statement(connection, table, folder), f"ANALYZE TABLE {table}")


def load_statement(connection, table, folder):
    file = connection.escape(str(Path(folder) / f"{table}.csv"))
    return (
        f"LOAD DATA LOCAL INFILE {file} INTO TABLE {table} "
        "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
    )


def answer(connection, sql):
    """Labels and rows as text, so that 1.5 differs from 1.50."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        labels = tuple(column[0] for column in cursor.description)
        return [labels, *(tuple(map(str, row)) for row in cursor.fetchall())]


def differences(queries, connection, other):
    """The name and the first unequal rows of each query on which the two disagree."""
    for name, sql in queries.items():
        ours, theirs = [*answer(connection, sql), None], [*answer(other, sql), None]
        if ours != theirs:
            yield name, next(pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ports", type=int, nargs=2)
    parser.add_argument("--scale", type=float, default=0.01)
    parser.add_argument("--database", default="tpch_check", help="dropped and made anew on both")
    arguments = parser.parse_args()

    connections = [fresh_database(port, arguments.database) for port in arguments.ports]
    for connection in connections:
        load(connection, tpc.data("tpch", arguments.scale))
    queries = tpc.queries("tpch")
    unequal = dict(differences(queries, *connections))
    for name, (ours, theirs) in unequal.items():
        print(f"{name}: {ours} but {theirs}")
    print(f"{len(queries) - len(unequal)} of {len(queries)} queries agree")
    return 1 if unequal or not queries else 0


if __name__ == "__main__":
    sys.exit(main())
