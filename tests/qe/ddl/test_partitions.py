"""Doris's partitions, and pruning. MySQL's forms are in tests/sql/partitions.test."""

import random
import re

import pytest

MONTHS = """
    CREATE TABLE t (d DATE, n INT) DUPLICATE KEY(d) PARTITION BY RANGE(d)
    (FROM ('2025-01-01') TO ('2025-04-01') INTERVAL 1 MONTH)"""
ROWS = "INSERT INTO t VALUES ('2025-01-31', 1), ('2025-02-01', 2), ('2025-03-15', 3)"


def counts(db):
    return {row[1]: row[-1] for row in db.rows("SHOW PARTITIONS FROM t")}


def pruned(db, query):
    plan = "\n".join(line for [line] in db.rows(f"EXPLAIN {query}"))
    return re.findall(r"partitions=(\d+/\d+)", plan)


def test_dropping_a_range_leaves_a_gap(db):
    db.run(MONTHS, ROWS, "ALTER TABLE t DROP PARTITION p_202502 FORCE")
    assert counts(db) == {"p_202501": 1, "p_202503": 1}
    assert db.error("INSERT INTO t VALUES ('2025-03-01', 0), ('2025-02-10', 0)")[0] == 1526
    assert db.value("SELECT COUNT(*) FROM t") == 2
    db.run("ALTER TABLE t ADD PARTITION IF NOT EXISTS gap VALUES LESS THAN ('2025-03-01')")
    db.run("INSERT INTO t VALUES ('2025-02-10', 4)", "ALTER TABLE t RENAME PARTITION gap feb")
    assert db.rows("SELECT n FROM t PARTITION (feb)") == [(4,)]


def test_show_partitions_filters_and_sorts(db):
    db.run(MONTHS, ROWS, "TRUNCATE TABLE t PARTITION (p_202501)")
    [row] = db.rows("SHOW PARTITIONS FROM t WHERE RowCount > 0 ORDER BY PartitionName DESC LIMIT 1")
    assert row[1:5] == ("p_202503", "NORMAL", "d", "[('2025-03-01'), ('2025-04-01'))")
    assert counts(db)["p_202501"] == 0


def test_automatic_ranges_follow_the_rows(db):
    db.run("CREATE TABLE t (d DATE, n INT) AUTO PARTITION BY RANGE (date_trunc(d, 'month')) ()")
    assert counts(db) == {}
    db.run(ROWS, "INSERT INTO t VALUES ('2025-01-01', 4), (NULL, 5), ('9999-12-31', 6)")
    assert list(counts(db).items())[:2] == [("p20250101000000", 2), ("p20250201000000", 1)]
    assert db.rows("SELECT n FROM t PARTITION (p20250201000000, pX) ORDER BY n") == [(2,), (5,)]
    assert pruned(db, "SELECT n FROM t WHERE d = '2025-03-01'") == ["1/5"]
    assert db.error("SELECT n FROM t PARTITION (march)")[0] == 1735
    db.run("ALTER TABLE t DROP PARTITION p20250101000000")
    assert db.value("SELECT SUM(n) FROM t") == 16


def test_automatic_lists_leave_declared_partitions_alone(db):
    db.run(
        "CREATE TABLE t (city VARCHAR(9)) AUTO PARTITION BY LIST (city) "
        "(PARTITION north VALUES IN ('Oslo', 'Riga'))",
        "INSERT INTO t VALUES ('Oslo'), ('Riga'), ('Lima'), ('lima'), (NULL)",
    )
    assert counts(db) == {"north": 2, "pLima4": 1, "pX": 1, "plima4": 1}
    assert db.rows("SELECT city FROM t PARTITION (pLima4)") == [("Lima",)]
    assert pruned(db, "SELECT 1 FROM t WHERE city IN ('Riga', 'Lima')") == ["2/4"]


def test_pruning(db):
    db.run(MONTHS, ROWS, "CREATE VIEW v AS SELECT d AS day, n FROM t", "CREATE TABLE o SELECT 1 n")
    expected = {
        "t": "3/3",
        "t WHERE n = 1": "3/3",
        "t WHERE d = '2025-02-10'": "1/3",
        "t WHERE d > '2025-01-31'": "2/3",
        "t WHERE d < '2025-02-01'": "1/3",
        "t WHERE '2025-02-01' >= d": "2/3",
        "t WHERE d BETWEEN '2025-02-02' AND DATE_ADD('2025-02-02', INTERVAL 1 MONTH)": "2/3",
        "t WHERE d IN ('2025-01-05', '2025-03-05') AND n > 0": "2/3",
        "t WHERE d = '2025-01-05' OR n = 2": "3/3",
        "t PARTITION (p_202501, p_202502) WHERE d >= '2025-02-01 00:00:00'": "1/3",
        "v WHERE day >= '2025-03-01'": "1/3",
        "o LEFT JOIN t ON t.n = o.n AND d < '2025-02-01'": "1/3",
        "t LEFT JOIN o ON t.n = o.n AND d < '2025-02-01'": "3/3",
        "o LEFT JOIN t ON t.n = o.n WHERE d IS NULL": "3/3",
    }
    found = {source: pruned(db, f"SELECT * FROM {source}") for source in expected}
    assert found == {source: [figure] for source, figure in expected.items()}


@pytest.mark.parametrize(
    "clause",
    [
        "RANGE (YEAR(d)) (PARTITION a VALUES LESS THAN (2021), PARTITION b VALUES LESS THAN (2022),"
        " PARTITION c VALUES LESS THAN MAXVALUE)",
        "RANGE COLUMNS (n, d) (PARTITION a VALUES LESS THAN (1, '2021-01-01'), PARTITION b VALUES"
        " LESS THAN (2, MAXVALUE), PARTITION c VALUES LESS THAN (MAXVALUE, MAXVALUE))",
        "LIST (n) (PARTITION a VALUES IN (NULL, 0), PARTITION b VALUES IN (1, -1),"
        " PARTITION c VALUES IN (2, 3))",
        "HASH (n) (PARTITION a, PARTITION b, PARTITION c)",
    ],
)
def test_pruning_keeps_every_partition_that_has_a_matching_row(db, clause):
    values = {
        "n": ["NULL", "-1", "0", "1", "2", "3"],
        "d": ["NULL", "'2020-12-31'", "'2021-01-01'", "'2021-12-31'", "'2022-01-01'"],
    }
    rows = ", ".join(f"({n}, {d})" for n in values["n"] for d in values["d"])
    db.run(f"CREATE TABLE t (n INT, d DATE) PARTITION BY {clause}", f"INSERT INTO t VALUES {rows}")
    chance = random.Random(7)

    def comparison():
        name = chance.choice("nd")
        return (
            f"{name} {chance.choice(['=', '<', '<=', '>', '>='])} {chance.choice(values[name][1:])}"
        )

    for _ in range(12):
        where = f"{comparison()} {chance.choice(['AND', 'OR'])} {comparison()}"
        parts = (f"EXISTS (SELECT 1 FROM t PARTITION ({name}) WHERE {where})" for name in "abc")
        needed = db.value(f"SELECT {' + '.join(parts)}")
        [figure] = pruned(db, f"SELECT * FROM t WHERE {where}") or ["0/3"]
        assert int(figure[0]) >= needed, where


def test_explain_counts_as_read_what_the_engine_cannot_skip(db):
    def ranges(first, second):
        ends = enumerate((first, second, "MAXVALUE"))
        return ", ".join(f"PARTITION p{n} VALUES LESS THAN ({end})" for n, end in ends)

    letters = ", ".join(f"PARTITION p{n} VALUES IN ('{letter}')" for n, letter in enumerate("abc"))
    days = ranges("TO_DAYS('2021-01-01')", "TO_DAYS('2022-01-01')")
    skips, reads_all = ["1/3"], ["3/3", "1/3"]
    expected = {
        "HASH (n) PARTITIONS 3": {"PARTITION (p1)": reads_all, "WHERE n = 1": skips},
        f"LIST COLUMNS (exact) ({letters})": {"PARTITION (p1)": skips},
        f"LIST COLUMNS (caseless) ({letters})": {"PARTITION (p1)": reads_all},
        f"LIST COLUMNS (padded) ({letters})": {"PARTITION (p1)": reads_all},
        f"RANGE (MONTH(d)) ({ranges(2, 3)})": {
            "PARTITION (p1)": reads_all,
            "WHERE MONTH(d) = 2": reads_all,
        },
        f"RANGE (YEAR(d)) ({ranges(2021, 2022)})": {
            "PARTITION (p1)": skips,
            "WHERE YEAR(d) = 2021": skips,
        },
        f"RANGE (TO_DAYS(d)) ({days})": {
            "PARTITION (p1)": skips,
            "PARTITION (p0, p2)": ["3/3", "2/3"],
            "WHERE d = '2021-02-01'": skips,
            "WHERE TO_DAYS(d) = 738200": reads_all,
        },
    }
    for clause, figures in expected.items():
        db.run(
            "DROP TABLE IF EXISTS t FORCE",
            "CREATE TABLE t (n INT, d DATE, exact VARCHAR(5), padded VARCHAR(5) COLLATE"
            f" utf8mb4_bin, caseless VARCHAR(5) COLLATE utf8mb4_0900_ai_ci) PARTITION BY {clause}",
        )
        for choice, figure in figures.items():
            plan = str(db.rows(f"EXPLAIN SELECT * FROM t {choice}"))
            assert re.findall(r"(?:partitions|matching)=(\d/\d)", plan) == figure, (clause, choice)
