"""Journeys in the command-line clients: Oracle's, MariaDB's and mycli."""

import subprocess
import time
from decimal import Decimal

import pymysql
import pytest

from tests.clients.journey import (
    ADDED,
    AWKWARD,
    HOST,
    ITEMS_ROWS,
    ITEMS_TABLE,
    run,
    same,
    shows,
    terminal_environment,
)
from tests.harness.support import VENDORS, program, require_modules


@pytest.fixture(params=VENDORS)
def vendor(request):
    return request.param


@pytest.fixture
def cli(target, vendor):
    """Gives the command that connects one of the vendor's programs."""
    address = ["--protocol=TCP", f"-h{HOST}", f"-P{target.port}", "-uroot"]
    options = ["--no-defaults", *address, "--default-character-set=utf8mb4"]
    return lambda name: [program(name, vendor), *options]


def wait_until_running(target, sql):
    deadline = time.monotonic() + 60
    while (sql,) not in target.sql("SELECT INFO FROM information_schema.PROCESSLIST"):
        assert time.monotonic() < deadline, f"{sql} never ran"
        time.sleep(0.02)


def shows_status(target, text):
    shows(
        text,
        rf"Current database:\s+{target.database}",
        r"Current user:\s+root@",
        r"Conn\.\s+characterset:\s+utf8mb4",
        r"Uptime:",
    )


def test_mysql(target, cli, vendor):
    script = f"""-- a script with comments; the client passes them on
        USE {target.database};
        {ITEMS_TABLE};
        /* load */ {ITEMS_ROWS};
        SELECT name, price, added FROM items ORDER BY id; # trailing remark
        SELECT count(*), SUM(price) /* all */ FROM items;
        SHOW TABLES;
        """
    same(
        run(*cli("mysql"), "--comments", stdin=script).splitlines(),
        [
            "name\tprice\tadded",
            "tea\t2.50\t2024-01-02 03:04:05",
            "café\t10.00\tNULL",
            "count(*)\tSUM(price)",
            "2\t12.50",
            f"Tables_in_{target.database}",
            "items",
        ],
    )
    shows(
        run(*cli("mysql"), target.database, "-e", "DESCRIBE items"),
        r"id\tint\tNO\tPRI\tNULL\tauto_increment",
        r"price\tdecimal\(10,2\)\tYES\t\t0\.00",
    )
    if vendor == "MariaDB":  # Oracle's takes `status` only at a terminal
        shows_status(target, run(*cli("mysql"), target.database, "-e", "status"))


def test_mysql_terminal(target, cli, vendor, tmp_path):
    require_modules("pexpect")
    import pexpect

    target.sql(ITEMS_TABLE, ITEMS_ROWS)
    path, *arguments = cli("mysql")
    shell = pexpect.spawn(
        path,
        [*arguments, "--prompt=sql> ", target.database],
        env=terminal_environment(tmp_path),
        encoding="utf-8",
        timeout=60,
        dimensions=(50, 200),
    )

    def answer(line=None):
        if line:
            shell.sendline(line)
        shell.expect_exact("sql> ")
        return shell.before

    shows(answer(), r"connection id is \d+", r"Server version: \d+\.\d+\.\d+")
    shows_status(target, answer("status"))
    shows(
        answer("SELECT name, price FROM items ORDER BY id;"),
        r"\| tea +\|  2\.50 \|",
        r"2 rows in set",
    )
    shows(answer("UPDATE items SET price = 10;"), r"1 row affected", r"Rows matched: 2  Changed: 1")
    shows(answer("SELECT * FROM nowhere;"), r"ERROR 1146 \(42S02\)")
    shell.sendline("SELECT SLEEP(600);")
    wait_until_running(target, "SELECT SLEEP(600)")
    shell.sendintr()
    shows(answer(), {"Oracle": "query aborted", "MariaDB": "query killed"}[vendor])
    shows(answer("SELECT DATABASE();"), rf"\A(?![\s\S]*Reconnect)[\s\S]*{target.database}")
    shell.sendline("quit")
    shell.expect(pexpect.EOF)


def test_mysqldump(target, cli, vendor, tmp_path):
    target.sql(
        ITEMS_TABLE,
        ITEMS_ROWS,
        "CREATE TABLE notes (body TEXT, raw BLOB)",
        "CREATE VIEW dear AS SELECT name FROM items WHERE price > 5",
    )
    with target.connect(autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("INSERT INTO notes VALUES (%s, %s)", (AWKWARD, b"\x00\xff'"))
    dump = tmp_path / "dump.sql"
    options = ["--set-gtid-purged=OFF"] if vendor == "Oracle" else []
    run(*cli("mysqldump"), *options, f"--result-file={dump}", target.database)
    target.sql(f"DROP DATABASE {target.database}", f"CREATE DATABASE {target.database}")
    with dump.open("rb") as source:
        done = subprocess.run([*cli("mysql"), target.database], stdin=source, capture_output=True)
    same((done.returncode, done.stderr), (0, b""))
    same(target.sql("SELECT * FROM notes"), [(AWKWARD, b"\x00\xff'")])
    same(target.sql("SELECT * FROM dear"), [("café",)])
    same(
        target.sql("INSERT INTO items (name) VALUES ('new')", "SELECT * FROM items ORDER BY id"),
        [
            (1, "tea", Decimal("2.50"), ADDED),
            (2, "café", Decimal("10.00"), None),
            (3, "new", Decimal("0.00"), None),
        ],
    )


def test_mysqladmin(target, cli):
    admin = cli("mysqladmin")
    shows(run(*admin, "ping"), "is alive")
    shows(run(*admin, "status"), r"Uptime: \d+\s+Threads: \d+")
    shows(run(*admin, "variables"), r"max_allowed_packet\s+\| \d+")
    shows(run(*admin, "extended-status"), r"Threads_connected\s+\| \d+")
    idle = target.connect()
    shows(run(*admin, "processlist"), rf"\| {idle.thread_id()} +\| root .*{target.database}")
    run(*admin, "kill", str(idle.thread_id()))
    with pytest.raises(pymysql.OperationalError):
        idle.query("SELECT 1")


def test_mysqlshow(target, cli):
    target.sql(ITEMS_TABLE, ITEMS_ROWS)
    show = cli("mysqlshow")
    db = target.database.replace("_", r"\_")  # a bare _ in the last argument is a wildcard
    shows(run(*show), target.database)
    shows(run(*show, "--count", db), r"items\s+\|\s+4 \|\s+2 \|")
    shows(run(*show, "--status", db), r"Name\s+\| Engine", r"\| items ")
    shows(
        run(*show, "--keys", target.database, "items"),
        r"name\s+\| varchar\(40\)",
        r"PRIMARY\s+\| 1\s+\| id",
    )


def test_mycli(target, tmp_path):
    target.sql(ITEMS_TABLE, ITEMS_ROWS)
    address = ["-h", HOST, "-P", str(target.port), "-u", "root", "-D", target.database]
    mycli = [program("mycli"), *address, "--csv"]
    output = run(
        *mycli,
        stdin="SELECT name, price FROM items ORDER BY id;\n\\dt\n",
        env=terminal_environment(tmp_path),
    )
    same(output.replace('"', "").split(), ["name,price", "tea,2.50", "café,10.00", "items"])
