"""The quick keys agree with ICU's on equality, and the quick weights with those of Python."""

import itertools
import random

import pytest

# Each side of every boundary between the quick ways, with spellings that must meet across them.
PIECES = [
    *"aAbeEsSoOlLdzZ09 _-\"\\'~\t\n\x01\x1f\x7f\xa0",
    *"éÉèßæÆøØłŁđœÿžİıŉªẞ’€яЯйЙ中ａ\u0301\u0363\u200b😀",
    *("ss", "ae", "oe", "ﬁ", "fi"),
]
BY_ORDER = "{0} >= {1} AND {0} <= {1}"  # which only ICU's key can answer


def store(db, texts, type):
    db.run(f"CREATE TABLE t (id INT, s {type})")
    with db.connection.cursor() as cursor:
        cursor.executemany("INSERT INTO t VALUES (%s, %s)", list(enumerate(texts)))


def random_texts(seed, count):
    chance = random.Random(seed)
    return [
        *PIECES,
        *("".join(chance.choices(PIECES, k=chance.randrange(4))) for _ in range(count)),
    ]


def classes(db, key):
    rows = db.rows(f"SELECT {key}, id FROM t ORDER BY 1, 2")
    return sorted([id for _, id in run] for _, run in itertools.groupby(rows, lambda row: row[0]))


@pytest.mark.parametrize("type", ["VARCHAR(8)", "TEXT"])
def test_equal_and_ordered_keys_agree(db, type):
    texts = [*random_texts(1, 1500), *map(chr, range(0x250)), None]
    store(db, texts, f"{type} COLLATE utf8mb4_0900_ai_ci")
    exact = classes(db, "DENSE_RANK() OVER (ORDER BY s)")
    assert len(exact) < len(texts) * 0.7

    assert classes(db, "MIN(id) OVER (PARTITION BY s)") == exact
    assert db.rows("SELECT MIN(id), COUNT(*) FROM t GROUP BY s ORDER BY 1") == [
        (each[0], len(each)) for each in exact
    ]
    assert db.value("SELECT COUNT(DISTINCT s) FROM t") == len(exact) - 1
    pairs = db.value("SELECT COUNT(*) FROM t a JOIN t b ON a.s <=> b.s")
    assert pairs == sum(len(each) ** 2 for each in exact)
    members = db.rows("SELECT id FROM t WHERE s IN (SELECT s FROM t WHERE id < 30) ORDER BY 1")
    assert members == sorted((id,) for each in exact if each[0] < 30 for id in each)
    for text in ("", "SS", "ß", "\x01a", "é", "я"):
        quick = "s = %(t)s, s <> %(t)s, s IN (%(t)s, 'z')"
        equal = BY_ORDER.format("s", "%(t)s")
        slow = f"{equal}, NOT ({equal}), {equal} OR {BY_ORDER.format('s', repr('z'))}"
        answers = (
            db.rows(f"SELECT {sql} FROM t ORDER BY id", {"t": text}) for sql in (quick, slow)
        )
        assert next(answers) == next(answers)


@pytest.mark.parametrize(
    "collation",
    ["utf8mb4_general_ci", "utf8mb4_0900_ai_ci", "utf8mb4_sv_0900_ai_ci", "utf8mb4_0900_as_ci"],
)
def test_like_weighs_letters_as_python_does(db, collation):
    blocks = range(0x80, 0x460), range(0x2000, 0x20B0), range(0x3000, 0x3100), range(0xD790, 0xD7A4)
    texts = [f"{chr(code)}a" for code in itertools.chain(*blocks)] + random_texts(2, 300)
    store(db, texts, f"TEXT COLLATE {collation}")
    # A text with a snowman is weighed in Python, and the pattern in the quickest way that takes it.
    unequal = "SELECT s FROM t WHERE CONCAT(s, '☃') NOT LIKE CONCAT(s, '_') ESCAPE ''"
    assert db.rows(unequal) == []


def test_distinct_values_are_listed_once_in_their_first_spelling(db):
    texts = random_texts(3, 300)
    store(db, texts, "TEXT COLLATE utf8mb4_0900_ai_ci")
    db.run("SET group_concat_max_len = 100000")
    firsts = [text for text, _ in db.rows("SELECT s, MIN(id) FROM t GROUP BY s ORDER BY s")]
    for order, expected in (("", firsts), ("ORDER BY s DESC", firsts[::-1])):
        listed = db.value(f"SELECT GROUP_CONCAT(DISTINCT s {order} SEPARATOR '|') FROM t")
        assert listed.split("|") == expected
    digits = db.value("SELECT GROUP_CONCAT(DISTINCT id % 12 ORDER BY id % 12 DESC) FROM t")
    assert digits == ",".join(map(str, range(11, -1, -1)))


@pytest.mark.parametrize("direction", ["ASC", "DESC"])
def test_the_first_rows_are_those_of_a_whole_sort(db, direction):
    starts = random.Random(4).choices(["", "\t\t\t<", "\x01\x01\x01\x01", "ZZZl", "zzzz"], k=2000)
    texts = [start + text for start, text in zip(starts, random_texts(4, 2000), strict=False)]
    store(db, [None, *texts, None], "TEXT COLLATE utf8mb4_0900_ai_ci")
    query = f"SELECT id FROM t ORDER BY s {direction}, id"
    whole = db.rows(query)
    for offset, count in ((0, 1), (0, 7), (15, 5), (0, 1000)):
        assert db.rows(f"{query} LIMIT {offset}, {count}") == whole[offset : offset + count]
