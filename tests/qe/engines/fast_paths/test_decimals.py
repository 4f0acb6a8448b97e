"""Arithmetic in 64 bits, in 128 and in Python gives the digits that exact fractions do."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest

TYPES = [(15, 2), (18, 0), (18, 4), (12, 6), (20, 4), (30, 10), (24, 0), (9, 9)]


def edge_values(chance, precision, scale):
    """Of every length, around the powers of ten and the halves between them."""
    digits = [0]
    for length in range(precision):
        power = 10**length
        digits += [power, power * 10 - 1, power * 5, chance.randrange(power, power * 10)]
    return [Decimal(f"{chance.choice('+-')}{each}e-{scale}") for each in digits]


def rounded(number, scale):
    whole = math.floor(abs(number) * 10**scale + Fraction(1, 2))
    return Fraction(whole if number >= 0 else -whole, 10**scale)


def truncated(number, scale):
    return Fraction(math.trunc(number * 10**scale), 10**scale)


def fill(db, seed, first, second, count=150):
    chance = random.Random(seed)
    columns = [edge_values(chance, *type) for type in (first, second)]
    pairs = [tuple(map(chance.choice, columns)) for _ in range(count)]
    rows = ", ".join(f"({id}, {a:f}, {b:f})" for id, (a, b) in enumerate(pairs))
    db.run(
        f"CREATE TABLE t (id INT, a DECIMAL{first}, b DECIMAL{second})",
        f"INSERT INTO t VALUES {rows}, ({count}, NULL, 1e-9), ({count + 1}, 0, NULL)",
    )
    return [tuple(map(Fraction, pair)) for pair in pairs]


def fractions(rows):
    return [None if value is None else Fraction(value) for *_, value in rows]


@pytest.mark.parametrize("seed", range(len(TYPES)))
def test_operations_are_exact_at_every_size(db, seed):
    first, second = TYPES[seed], random.Random(seed).choice(TYPES)
    pairs, scale = fill(db, seed, first, second), first[1] + 4
    operations = {
        "a / b": lambda a, b: rounded(a / b, scale) if b else None,
        "FLOOR(a / 7 + b)": lambda a, b: math.floor(rounded(a / 7, scale) + b),
        "ROUND(a - b, 1)": lambda a, b: rounded(a - b, 1),
        "TRUNCATE(-a + b, 1)": lambda a, b: truncated(b - a, 1),
        "CAST(a + b AS DECIMAL(38, 0))": lambda a, b: rounded(a + b, 0),
        "a * b": lambda a, b: a * b,
        "(a + b) % 7": lambda a, b: a + b - 7 * math.trunc((a + b) / 7),
    }
    for sql, exact in operations.items():
        expected = {id: exact(*pair) for id, pair in enumerate(pairs)}
        expected |= {len(pairs): None, len(pairs) + 1: None}
        places = first[1] + second[1] if sql == "a * b" else scale
        # Values that all fit 64 bits, some that do, and all that the result's type can hold.
        for size in (10**3, 10**10, 10 ** (37 - places)):
            ids = [id for id, value in expected.items() if abs(value or 0) < size]
            if size == 10**3:
                ids = [id for id in ids if id >= len(pairs) or max(map(abs, pairs[id])) < size]
            rows = f"FROM t WHERE id IN ({', '.join(map(str, ids))})"
            for query in (
                f"SELECT {sql} {rows} ORDER BY id",
                f"SELECT id, SUM({sql}) {rows} GROUP BY id ORDER BY id",
            ):
                assert fractions(db.rows(query)) == [expected[id] for id in ids], sql


@pytest.mark.parametrize("type", TYPES[:5])
def test_moving_averages_are_exact(db, type):
    values = [a for a, _ in fill(db, 1, type, (10, 9))]
    windows = [values[max(end - 3, 0) : end] for end in range(1, len(values) + 1)]
    expected = [rounded(sum(each) / len(each), type[1] + 4) for each in windows]
    sql = "SELECT AVG(a) OVER (ORDER BY id ROWS 2 PRECEDING) FROM t ORDER BY id LIMIT 150"
    assert fractions(db.rows(sql)) == expected


def test_unsigned_arithmetic_is_exact_on_both_sides_of_63_bits(db):
    numbers = [0, 1, 10**18 - 1, 10**18, 2**63 - 1, 2**63, 2**64 - 2]
    db.run("CREATE TABLE t (n BIGINT UNSIGNED)")
    for count, number in enumerate(numbers, 1):
        db.run(f"INSERT INTO t VALUES ({number})")
        expected = [(n + 1, n % 7, n // 7) for n in numbers[:count]]
        for limit in ("", "LIMIT 9"):
            assert db.rows(f"SELECT n + 1, n % 7, n DIV 7 FROM t ORDER BY n {limit}") == expected


def test_an_overflow_in_the_last_of_many_rows_loses_none_and_spares_the_transaction(db):
    db.run(
        "CREATE TABLE t (id INT, amount DECIMAL(16, 2), rate DECIMAL(15, 2))",
        "INSERT INTO t VALUES (0, 1, 0.5)",
        *(f"INSERT INTO t SELECT id + {2**n}, amount, rate FROM t" for n in range(15)),
        "BEGIN",
        "INSERT INTO t VALUES (40000, 99999999999999.99, -99)",
    )
    large, net = Decimal("9999999999999999.0000"), "amount * (1 - rate)"
    for query in (f"SELECT {net} FROM t", f"SELECT SUM({net}) FROM t GROUP BY id") * 2:
        assert sorted(db.rows(query)) == [(Decimal("0.5"),)] * 2**15 + [(large,)]
    db.run("COMMIT", f"CREATE TABLE copy AS SELECT MAX({net}) AS most FROM t")
    assert db.rows("SELECT most FROM copy") == [(large,)]
