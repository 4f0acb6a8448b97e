"""Work in Python that would take minutes, which KILL QUERY and the time limits stop."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness.support import wait_until
from tests.harness.users import last_record

_ONES, _TWOS = (f"CONCAT('[', REPEAT('[{n}],', {{0}}), '[3]]')" for n in (1, 3))
SLOW = {
    "parsing": "SELECT " + "1 + i," * 240_000 + "1 FROM t",
    "analysis": " UNION ALL ".join(["SELECT * FROM wide"] * 1000),
    "many rows": "SELECT SUM(LENGTH(SOUNDEX(REPEAT(CONCAT('b', s), 10000)))) FROM t",
    "one value": f"SELECT JSON_CONTAINS({_ONES}, {_TWOS})".format(20_000),
    "a large value": f"SELECT JSON_CONTAINS({_ONES}, {_TWOS})".format(150_000),
}


@pytest.mark.parametrize("work", SLOW)
def test_time_limit(user, work):
    user.run(f"CREATE VIEW wide AS SELECT {', '.join(f'i + {n}' for n in range(200))} FROM t")
    user.run("SET max_execution_time = 300")
    assert user.error(SLOW[work])[0] == 3024
    assert last_record(user)["query_time"] < 5000


def test_kill_query_reaches_a_large_value(db, user):
    number = user.connection.thread_id()
    doing = f"SELECT command FROM information_schema.processlist WHERE id = {number}"
    with ThreadPoolExecutor() as pool:
        failure = pool.submit(user.error, SLOW["a large value"])
        wait_until(lambda: db.value(doing) == "Query")
        db.run(f"KILL QUERY {number}")
        assert failure.result(5)[0] == 1317
    assert user.value("SELECT SOUNDEX(s) FROM t WHERE i = 1") == ""
