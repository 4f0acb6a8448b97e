"""A partition's rows are stored together, so the engine reads little else for a query of it."""

import pytest

ROWS = 2**18
TABLE = """
    CREATE TABLE t (id INT, day DATE {key}) PARTITION BY RANGE COLUMNS (day) (
        PARTITION early VALUES LESS THAN ('2025-02-01'),
        PARTITION late VALUES LESS THAN ('2025-03-01'))"""
SCATTERED = "SELECT id, DATE '2025-01-01' + INTERVAL id * 7 % 59 DAY FROM numbers"
DESCENTS = "SELECT COUNT(*) FROM (SELECT day < LAG(day) OVER () AS falls FROM t) x WHERE falls"
CONTENTS = "SELECT COUNT(*), SUM(id * DAYOFYEAR(day)) FROM t"
EXPECTED = [(ROWS, sum(id * (id * 7 % 59 + 1) for id in range(ROWS)))]


@pytest.fixture
def numbers(db):
    digits = ", ".join(f"({n})" for n in range(512))
    db.run(
        "CREATE TABLE digits (n INT)",
        f"INSERT INTO digits VALUES {digits}",
        "CREATE TABLE numbers AS SELECT a.n * 512 + b.n AS id FROM digits a, digits b",
    )
    return db


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id, day)"])
@pytest.mark.parametrize("start", ["DO 0", "BEGIN"])
def test_a_large_write_is_stored_in_order(numbers, key, start):
    numbers.run(TABLE.format(key=key), start, f"INSERT INTO t {SCATTERED}", "COMMIT")
    assert numbers.value(DESCENTS) == 0
    assert numbers.rows(CONTENTS) == EXPECTED
    for _ in range(4):  # by then a key has its index
        assert numbers.rows("SELECT id FROM t WHERE id = 59 AND day = '2025-01-01'") == [(59,)]


def test_optimize_restores_the_order_after_small_writes(numbers):
    parts = (f"INSERT INTO t {SCATTERED} WHERE id % 4 = {part}" for part in range(4))
    numbers.run(TABLE.format(key=", PRIMARY KEY (id, day)"), *parts)
    assert numbers.value(DESCENTS) > 0
    assert numbers.rows("OPTIMIZE TABLE t") == [
        (f"{numbers.database}.t", "optimize", "status", "OK")
    ]
    assert numbers.value(DESCENTS) == 0
    assert numbers.rows(CONTENTS) == EXPECTED
    assert numbers.error("INSERT INTO t VALUES (59, '2025-01-01')")[0] == 1062


def test_optimize_waits_for_a_writer_and_keeps_the_next_number(db):
    db.run(
        "CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT) PARTITION BY HASH (id) PARTITIONS 2",
        "INSERT INTO t VALUES (5), (9)",
        "SET innodb_lock_wait_timeout = 1",
    )
    with db.another() as writer:
        writer.run("BEGIN", "DELETE FROM t WHERE id = 9")
        assert db.error("OPTIMIZE TABLE t")[0] == 1205
        writer.run("COMMIT")
    db.run("OPTIMIZE TABLE t", "INSERT INTO t VALUES (NULL)")
    assert db.rows("SELECT id FROM t") == [(5,), (10,)]


@pytest.mark.parametrize("function", ["YEAR", "TO_DAYS"])
def test_a_partition_of_a_function_of_dates_keeps_the_rows_at_its_edges(db, function):
    ends = [f"{function}('{year}-01-01')" for year in (2024, 2025)] + ["MAXVALUE"]
    ranges = ", ".join(f"PARTITION p{n} VALUES LESS THAN ({end})" for n, end in enumerate(ends))
    moments = [
        "0000-00-00",
        "2023-12-31 23:59:59",
        "2024-01-01",
        "2024-12-31 23:59:59",
        "2025-01-01",
    ]
    db.run(
        "SET sql_mode = ''",
        f"CREATE TABLE t (id INT, at DATETIME) PARTITION BY RANGE ({function}(at)) ({ranges})",
        f"INSERT INTO t VALUES (9, NULL), {', '.join(map(repr, enumerate(moments)))}",
    )
    for names, ids in {"p0": [0, 1, 9], "p1": [2, 3], "p2": [4], "p2, p0": [0, 1, 4, 9]}.items():
        assert db.rows(f"SELECT id FROM t PARTITION ({names}) ORDER BY 1") == list(zip(ids))
