"""KILL, time-outs and disconnects stop the engine, and nothing else."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest

from tests.harness.support import wait_until

ENDLESS = (
    "SELECT SUM(a.n * b.n % 7 + c.n * d.n % 5) FROM numbers a, numbers b, numbers c, numbers d"
)


@pytest.fixture
def numbers(db):
    db.run("CREATE TABLE numbers (n INT)")
    db.run("INSERT INTO numbers VALUES " + ",".join(f"({n})" for n in range(2000)))
    return db


def statement_of(observer, connection_id):
    sql = "SELECT info FROM information_schema.processlist WHERE id = %s"
    return [info for (info,) in observer.rows(sql, [connection_id])]


def test_kill_query_keeps_the_connection_and_its_transaction(numbers):
    with numbers.another(autocommit=False) as victim, ThreadPoolExecutor() as pool:
        victim_id = victim.connection.thread_id()
        victim.run("INSERT INTO numbers VALUES (-1)")
        failure = pool.submit(victim.error, ENDLESS)
        wait_until(lambda: statement_of(numbers, victim_id) == [ENDLESS])
        numbers.run(f"KILL QUERY {victim_id}")
        assert failure.result()[0] == 1317
        victim.run("COMMIT")
    assert numbers.value("SELECT COUNT(*) FROM numbers WHERE n = -1") == 1


def test_kill_query_of_an_idle_connection_spares_its_next_statement(numbers):
    with numbers.another() as idle:
        numbers.run(f"KILL QUERY {idle.connection.thread_id()}")
        assert idle.value("SELECT COUNT(*) FROM numbers") == 2000


def test_kill_closes_the_connection_and_rolls_back(numbers):
    with numbers.another(autocommit=False) as victim:
        victim.run("DELETE FROM numbers")
        numbers.run(f"KILL {victim.connection.thread_id()}")
        with pytest.raises(pymysql.OperationalError):
            victim.run("COMMIT")
    assert numbers.run("UPDATE numbers SET n = n + 1") == 2000


@pytest.mark.parametrize(
    ("setting", "sql"),
    [
        ("SET max_execution_time = 100", ENDLESS),
        ("SET query_timeout = 1", f"INSERT INTO numbers {ENDLESS}"),
        ("DO 0", ENDLESS.replace("SELECT", "SELECT /*+ MAX_EXECUTION_TIME(100) */")),
        ("DO 0", ENDLESS.replace("SELECT", "SELECT /*+ SET_VAR(query_timeout = 1) */")),
    ],
)
def test_time_out(numbers, setting, sql):
    numbers.run(setting)
    assert numbers.error(sql)[0] == 3024
    numbers.run("SET max_execution_time = 0, query_timeout = 0")
    assert numbers.value("SELECT COUNT(*) FROM numbers") == 2000


def test_disconnect_stops_the_query(numbers):
    leaver = numbers.another()
    leaver_id = leaver.connection.thread_id()
    leaver.connection._execute_command(pymysql.constants.COMMAND.COM_QUERY, ENDLESS)
    wait_until(lambda: statement_of(numbers, leaver_id) == [ENDLESS])
    leaver.connection._sock.shutdown(socket.SHUT_RDWR)
    wait_until(lambda: statement_of(numbers, leaver_id) == [])
