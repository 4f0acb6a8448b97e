"""An introducer names the character set of the very bytes that the client sent."""

import pytest


def sent(db, charset, sql):
    db.run(f"SET NAMES {charset}", sql, "SET NAMES utf8mb4")


@pytest.mark.parametrize(
    ("charset", "literal", "expected"),
    [
        ("latin1", b"_binary'\xe9\x80\x81'", "E98081"),
        ("latin1", b"N'\xc3\xa9'", "C3A9"),
        ("latin1", b"_cp1251'\xe9'", "E9"),
        ("latin1", b"'\xe9\xff'", "E9FF"),
        ("gbk", b"N'\xe5\x8c\x97\xe4\xba\xac'", "E58C97E4BAAC"),
        ("gbk", b"_binary'\xb1\xb1\xff\x80'", "B1B1FF80"),
        ("gbk", b"'\xb1\xb1\xff'", "B1B1FF"),
        ("gbk", b"'\xbf\\'", "BF5C"),
        ("gbk", b"'\xa1\\'", "A15C"),  # a pair that is no character, and no escape either
        ("utf8mb4", b"_latin1'\xe9'", "E9"),
        ("utf8mb4", b"'\xff'", "FF"),
    ],
)
def test_a_literal_keeps_its_bytes(db, charset, literal, expected):
    db.run("CREATE TABLE t (b BLOB)")
    sent(db, charset, b"INSERT INTO t VALUES (%b)" % literal)
    sent(db, charset, b"INSERT INTO t VALUES " + b",".join([b"(%b)" % literal] * 40))
    sent(db, charset, b"CREATE VIEW v AS SELECT HEX(%b) AS h" % literal)
    assert db.rows("SELECT HEX(b), COUNT(*) FROM t GROUP BY b") == [(expected, 41)]
    assert db.value("SELECT h FROM v") == expected


@pytest.mark.parametrize(("literal", "text"), [(b"'\xc3\xa9'", "Ã©"), (b"N'\xc3\xa9'", "é")])
def test_many_rows_of_latin1_text(db, literal, text):
    db.run("CREATE TABLE t (s VARCHAR(9))")
    sent(db, "latin1", b"INSERT INTO t VALUES " + b",".join([b"(%b)" % literal] * 40))
    assert db.rows("SELECT s, COUNT(*) FROM t GROUP BY s") == [(text, 40)]
