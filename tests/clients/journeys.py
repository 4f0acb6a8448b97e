#!/usr/bin/env python3
"""One short piece of real work per MySQL client, with checks on values and types.

usage: journeys.py PORT [NAME...]

Connects to 127.0.0.1:PORT as root without a password. Journey NAME drops and
recreates the database `journey_NAME`, and runs in a process of its own so that
a hung or crashed client costs one journey. Prints a line per failure, then
`N/M client journeys pass`, and exits 0 only if all pass.

Needs:
  pip    pymysql mysql-connector-python sqlalchemy pandas django mycli pexpect
  npm    mysql2
  apt    mariadb-client libmariadb-java default-jdk-headless nodejs
  Oracle's mysql, mysqldump, mysqladmin and mysqlshow (conda-forge: mysql-client)
  Journey.java and journey.js beside this file

Environment:
  MYSQL_BIN  folder of Oracle's tools (default: PATH)
  NODE_PATH  node_modules folder that holds mysql2 (default: node's own search)
  JDBC_JAR   MariaDB's or Oracle's Connector/J (default: Debian's MariaDB one)
"""

import datetime as dt
import io
import json
import multiprocessing
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

HOST = "127.0.0.1"
HERE = Path(__file__).resolve().parent
PARALLEL = 3
JOURNEY_SECONDS = 30
TOTAL_SECONDS = 47

ITEMS_TABLE = """CREATE TABLE items (
  id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  price DECIMAL(10,2) DEFAULT '0.00',
  added DATETIME)"""
ITEMS_ROWS = """INSERT INTO items VALUES
  (1, 'tea', 2.50, '2024-01-02 03:04:05'), (2, 'café', 10.00, NULL)"""
ADDED = dt.datetime(2024, 1, 2, 3, 4, 5)
AWKWARD = 'it\'s a "back\\slash"; 50% 😀\nline two'

JOURNEYS = {}


def journey(function):
    JOURNEYS[function.__name__.removesuffix("_journey")] = function
    return function


class Failure(Exception):
    """A check that did not hold, or a tool that is missing."""


def same(what, got, want):
    """Compare by repr, so that 1, 1.0, True and Decimal('1.00') all differ."""
    if repr(got) != repr(want):
        raise Failure(f"{what}: got {got!r}, want {want!r}")


def shows(what, text, *patterns):
    for pattern in patterns:
        if not re.search(pattern, text):
            raise Failure(f"{what}: no match for {pattern!r} in {text[-300:]!r}")


@contextmanager
def refused(what, error_class, code=None):
    try:
        yield
    except error_class as error:
        if code is not None:
            same(f"{what}: error code", error.args[0], code)
    else:
        raise Failure(f"{what}: was accepted")


def tool(name, folder=None):
    path = (folder and shutil.which(name, path=str(folder))) or shutil.which(name)
    if not path:
        raise Failure(f"missing tool: {name}")
    return path


def run(*command, stdin="", env=None):
    """Return a command's output. Anything on stderr is a failure: users read it."""
    done = subprocess.run(
        command, input=stdin, env=env, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode or done.stderr.strip():
        said = done.stderr.strip() or done.stdout.strip()
        raise Failure(f"{Path(command[0]).name} exited {done.returncode}: {said}")
    return done.stdout


@dataclass
class Target:
    port: int
    db: str
    scratch: Path

    def connect(self, **options):
        import pymysql

        return pymysql.connect(
            host=HOST, port=self.port, user="root", **{"database": self.db, **options}
        )

    def sql(self, *statements, **options):
        """Run statements on a fresh connection and return the rows of the last."""
        with self.connect(autocommit=True, **options) as conn, conn.cursor() as cur:
            for statement in statements:
                cur.execute(statement)
            return list(cur.fetchall())

    def recreate(self):
        self.sql(f"DROP DATABASE IF EXISTS {self.db}", f"CREATE DATABASE {self.db}", database=None)

    def cli(self, name):
        folder = None if name == "mariadb" else os.environ.get("MYSQL_BIN")
        return [
            tool(name, folder),
            "--no-defaults",
            "--protocol=TCP",
            f"-h{HOST}",
            f"-P{self.port}",
            "-uroot",
            "--default-character-set=utf8mb4",
        ]

    def engine(self):
        import sqlalchemy

        return sqlalchemy.create_engine(f"mysql+pymysql://root@{HOST}:{self.port}/{self.db}")

    def terminal_env(self):
        home = str(self.scratch)
        return {
            **os.environ,
            "HOME": home,
            "XDG_CONFIG_HOME": home,
            "TERM": "dumb",
            "LC_ALL": "C.UTF-8",
        }


def shows_status(t, text):
    shows(
        "status",
        text,
        rf"Current database:\s+{t.db}",
        r"Current user:\s+root@",
        r"Conn\.\s+characterset:\s+utf8mb4",
        r"Uptime:",
    )


def command_line_script(t, name):
    script = f"""-- a script with comments; the client passes them on
        USE {t.db};
        {ITEMS_TABLE};
        /* load */ {ITEMS_ROWS};
        SELECT name, price, added FROM items ORDER BY id; # trailing remark
        SELECT count(*), SUM(price) /* all */ FROM items;
        SHOW TABLES;
        """
    same(
        "script output",
        run(*t.cli(name), "--comments", stdin=script).splitlines(),
        [
            "name\tprice\tadded",
            "tea\t2.50\t2024-01-02 03:04:05",
            "café\t10.00\tNULL",
            "count(*)\tSUM(price)",
            "2\t12.50",
            f"Tables_in_{t.db}",
            "items",
        ],
    )
    shows(
        "DESCRIBE",
        run(*t.cli(name), t.db, "-e", "DESCRIBE items"),
        r"id\tint\tNO\tPRI\tNULL\tauto_increment",
        r"price\tdecimal\(10,2\)\tYES\t\t0\.00",
    )


@journey
def mysql_journey(t):
    command_line_script(t, "mysql")


@journey
def mariadb_journey(t):
    command_line_script(t, "mariadb")
    shows_status(t, run(*t.cli("mariadb"), t.db, "-e", "status"))


@journey
def mysql_terminal_journey(t):
    import pexpect

    t.sql(ITEMS_TABLE, ITEMS_ROWS)
    program, *arguments = t.cli("mysql")
    shell = pexpect.spawn(
        program,
        [*arguments, t.db],
        env=t.terminal_env(),
        encoding="utf-8",
        timeout=10,
        dimensions=(50, 200),
    )

    def answer(line=None):
        if line:
            shell.sendline(line)
        shell.expect_exact("mysql> ")
        return shell.before

    shows("greeting", answer(), r"connection id is \d+", r"Server version: \d+\.\d+\.\d+")
    shows_status(t, answer("status"))
    shows(
        "numbers align right",
        answer("SELECT name, price FROM items ORDER BY id;"),
        r"\| tea +\|  2\.50 \|",
        r"2 rows in set",
    )
    shows(
        "update",
        answer("UPDATE items SET price = 10;"),
        r"1 row affected",
        r"Rows matched: 2  Changed: 1",
    )
    shows("unknown table", answer("SELECT * FROM nowhere;"), r"ERROR 1146 \(42S02\)")
    shell.sendline("SELECT SLEEP(20);")
    time.sleep(0.5)
    shell.sendintr()
    shows("Ctrl-C", answer(), r"query aborted")
    shows(
        "session after Ctrl-C",
        answer("SELECT DATABASE();"),
        rf"\A(?![\s\S]*Reconnect)[\s\S]*{t.db}",
    )
    shell.sendline("quit")
    shell.expect(pexpect.EOF)


@journey
def mysqldump_journey(t):
    t.sql(
        ITEMS_TABLE,
        ITEMS_ROWS,
        "CREATE TABLE notes (body TEXT, raw BLOB)",
        "CREATE VIEW dear AS SELECT name FROM items WHERE price > 5",
    )
    with t.connect(autocommit=True) as conn, conn.cursor() as cur:
        cur.execute("INSERT INTO notes VALUES (%s, %s)", (AWKWARD, b"\x00\xff'"))
    dump = t.scratch / "dump.sql"
    run(*t.cli("mysqldump"), "--set-gtid-purged=OFF", f"--result-file={dump}", t.db)
    t.recreate()
    with dump.open("rb") as source:
        done = subprocess.run([*t.cli("mysql"), t.db], stdin=source, capture_output=True)
    same("restore", (done.returncode, done.stderr), (0, b""))
    same("restored notes", t.sql("SELECT * FROM notes"), [(AWKWARD, b"\x00\xff'")])
    same("restored view", t.sql("SELECT * FROM dear"), [("café",)])
    same(
        "restored rows, default and counter",
        t.sql("INSERT INTO items (name) VALUES ('new')", "SELECT * FROM items ORDER BY id"),
        [
            (1, "tea", Decimal("2.50"), ADDED),
            (2, "café", Decimal("10.00"), None),
            (3, "new", Decimal("0.00"), None),
        ],
    )


@journey
def mysqladmin_journey(t):
    import pymysql

    admin = t.cli("mysqladmin")
    shows("ping", run(*admin, "ping"), "is alive")
    shows("status", run(*admin, "status"), r"Uptime: \d+\s+Threads: \d+")
    shows("variables", run(*admin, "variables"), r"max_allowed_packet\s+\| \d+")
    shows("extended-status", run(*admin, "extended-status"), r"Threads_connected\s+\| \d+")
    idle = t.connect()
    shows("processlist", run(*admin, "processlist"), rf"\| {idle.thread_id()} +\| root .*{t.db}")
    run(*admin, "kill", str(idle.thread_id()))
    with refused("query on a killed connection", pymysql.OperationalError):
        idle.query("SELECT 1")


@journey
def mysqlshow_journey(t):
    t.sql(ITEMS_TABLE, ITEMS_ROWS)
    show = t.cli("mysqlshow")
    db = t.db.replace("_", r"\_")  # a bare _ in the last argument is a wildcard
    shows("databases", run(*show), t.db)
    shows("tables", run(*show, "--count", db), r"items\s+\|\s+4 \|\s+2 \|")
    shows("table status", run(*show, "--status", db), r"Name\s+\| Engine", r"\| items ")
    shows(
        "columns and keys",
        run(*show, "--keys", t.db, "items"),
        r"name\s+\| varchar\(40\)",
        r"PRIMARY\s+\| 1\s+\| id",
    )


@journey
def mycli_journey(t):
    t.sql(ITEMS_TABLE, ITEMS_ROWS)
    mycli = [
        tool("mycli", Path(sys.executable).parent),
        "-h",
        HOST,
        "-P",
        str(t.port),
        "-u",
        "root",
        "-D",
        t.db,
        "--csv",
    ]
    output = run(
        *mycli, stdin="SELECT name, price FROM items ORDER BY id;\n\\dt\n", env=t.terminal_env()
    )
    same(
        "csv output",
        output.replace('"', "").split(),
        ["name,price", "tea,2.50", "café,10.00", "items"],
    )


@journey
def pymysql_journey(t):
    import pymysql

    t.sql(ITEMS_TABLE)
    insert = "INSERT INTO items (name, price, added) VALUES (%s, %s, %s)"
    with t.connect() as conn, conn.cursor() as cur:
        same("autocommit status flag", conn.get_autocommit(), False)
        cur.execute(insert, (AWKWARD, Decimal("2.5"), ADDED))
        same("rowcount and lastrowid", (cur.rowcount, cur.lastrowid), (1, 1))
        same("rows seen before commit", t.sql("SELECT COUNT(*) FROM items"), [(0,)])
        with refused("duplicate key", pymysql.IntegrityError, 1062):
            cur.execute("INSERT INTO items (id, name) VALUES (1, 'again')")
        conn.commit()
        same(
            "row that outlives a failed statement",
            t.sql("SELECT * FROM items"),
            [(1, AWKWARD, Decimal("2.50"), ADDED)],
        )
        cur.execute("DELETE FROM items")
        conn.rollback()
        same(
            "executemany", cur.executemany(insert, [(f"n{i}", i, None) for i in range(2000)]), 2000
        )
        conn.commit()
        with conn.cursor(pymysql.cursors.SSCursor) as stream:
            stream.execute("SELECT id FROM items")
            same("streamed rows", sum(1 for _ in stream), 2001)
        cur.execute("SELECT COUNT(*), SUM(id > 0), MAX(price), 1 = 1 FROM items")
        same(
            "labels",
            [d[0] for d in cur.description],
            ["COUNT(*)", "SUM(id > 0)", "MAX(price)", "1 = 1"],
        )
        same("aggregates", cur.fetchone(), (2001, Decimal("2001"), Decimal("1999.00"), 1))
        cur.execute("SELECT * FROM items LIMIT 0")
        same(
            "type and null_ok of an empty result",
            [(d[1], d[6]) for d in cur.description],
            [(3, False), (253, False), (246, True), (12, True)],
        )
        with refused("unknown table", pymysql.ProgrammingError, 1146):
            cur.execute("SELECT * FROM nowhere")


@journey
def connector_journey(t):
    import mysql.connector

    t.sql(
        "CREATE TABLE kinds (n BIGINT, s VARCHAR(60) CHARACTER SET utf8mb4, d DECIMAL(10,2),"
        " f DOUBLE, day DATE, at DATETIME(6), span TIME, raw BLOB)"
    )
    row = (
        -(2**62),
        AWKWARD,
        Decimal("2.50"),
        0.25,
        ADDED.date(),
        ADDED.replace(microsecond=7),
        dt.timedelta(hours=3, seconds=5),
        b"\x00\xff",
    )
    sent = (*row[:6], dt.time(3, 0, 5), row[7])  # the C extension cannot bind a timedelta

    def fetch(cur):
        return [
            tuple(bytes(v) if isinstance(v, bytearray) else v for v in r) for r in cur.fetchall()
        ]

    for pure in (False, True) if mysql.connector.HAVE_CEXT else (True,):
        pool = mysql.connector.pooling.MySQLConnectionPool(
            pool_size=1, host=HOST, port=t.port, user="root", database=t.db, use_pure=pure
        )
        with pool.get_connection() as conn:
            with conn.cursor(prepared=True) as cur:
                cur.execute("DELETE FROM kinds")
                cur.executemany(
                    "INSERT INTO kinds VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [sent, (None,) * 8]
                )
                cur.execute("SELECT * FROM kinds ORDER BY n LIMIT ?", (5,))
                same(f"binary rows (use_pure={pure})", fetch(cur), [(None,) * 8, row])
            conn.commit()
            with conn.cursor() as cur:
                cur.execute("SET @mine = 1")
        with pool.get_connection() as conn, conn.cursor() as cur:
            cur.execute("SELECT @mine, kinds.* FROM kinds WHERE s = %s", (AWKWARD,))
            same(f"text row after the pool's reset (use_pure={pure})", fetch(cur), [(None, *row)])


@journey
def sqlalchemy_journey(t):
    import sqlalchemy as sa
    from sqlalchemy import orm

    class Base(orm.DeclarativeBase):
        pass

    class Customer(Base):
        __tablename__ = "customer"
        id = sa.Column(sa.Integer, primary_key=True)
        name = sa.Column(sa.String(40), nullable=False, unique=True, comment="shown on bills")
        active = sa.Column(sa.Boolean, default=True)
        sales = orm.relationship("Sale")

    class Sale(Base):
        __tablename__ = "sale"
        id = sa.Column(sa.Integer, primary_key=True)
        customer_id = sa.Column(sa.ForeignKey("customer.id"), index=True)
        total = sa.Column(sa.Numeric(10, 2))

    engine = t.engine()
    Base.metadata.create_all(engine)
    Base.metadata.create_all(engine)  # finds the tables this time
    with orm.Session(engine) as session:
        ann = Customer(name="Ann", sales=[Sale(total=Decimal("1.25")), Sale(total=2)])
        session.add(ann)
        session.commit()
        same("generated key and boolean", (ann.id, ann.active), (1, True))
        ann.sales[0].total = Decimal("1.251")  # rounds to no change, yet must count as matched
        session.commit()
        report = (
            sa.select(Customer.name, sa.func.sum(Sale.total)).join(Sale).group_by(Customer.name)
        )
        same("report", [tuple(r) for r in session.execute(report)], [("Ann", Decimal("3.25"))])
    inspector = sa.inspect(engine)
    same("tables", sorted(inspector.get_table_names()), ["customer", "sale"])
    same("views", inspector.get_view_names(), [])
    same(
        "columns",
        [
            (c["name"], type(c["type"]).__name__, c["nullable"], c["comment"])
            for c in inspector.get_columns("customer")
        ],
        [
            ("id", "INTEGER", False, None),
            ("name", "VARCHAR", False, "shown on bills"),
            ("active", "TINYINT", True, None),
        ],
    )
    same("primary key", inspector.get_pk_constraint("sale")["constrained_columns"], ["id"])
    same("indexes", [i["name"] for i in inspector.get_indexes("sale")], ["ix_sale_customer_id"])
    same(
        "foreign keys",
        [k["referred_table"] for k in inspector.get_foreign_keys("sale")],
        ["customer"],
    )
    Base.metadata.drop_all(engine)


@journey
def pandas_journey(t):
    import pandas as pd

    frame = pd.DataFrame(
        {
            "n": range(1000),
            "share": [i / 7 for i in range(1000)],
            "city name": ["Oslo", "北京", None, AWKWARD] * 250,
            "at": pd.date_range("2024-01-01", periods=1000, freq="h"),
        }
    )
    engine = t.engine()
    frame.head().to_sql("facts", engine)
    same("rows written", frame.to_sql("facts", engine, if_exists="replace", index=False), 1000)
    for back in (pd.read_sql("SELECT * FROM facts", engine), pd.read_sql_table("facts", engine)):
        same("column kinds", [d.kind for d in back.dtypes], ["i", "f", "O", "M"])
        pd.testing.assert_frame_equal(
            back.sort_values("n", ignore_index=True), frame, check_dtype=False, check_exact=True
        )
    chunks = pd.read_sql("SELECT n FROM facts", engine, chunksize=400)
    same("chunks", [len(chunk) for chunk in chunks], [400, 400, 200])


@journey
def django_journey(t):
    import django
    import pymysql
    from django.conf import settings
    from django.core.management import call_command
    from django.db import IntegrityError, transaction
    from django.db.models import Count
    from django.db.models.functions import TruncMonth

    pymysql.install_as_MySQLdb()
    settings.configure(
        TIME_ZONE="UTC",
        INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
        DATABASES={
            "default": {
                "ENGINE": "django.db.backends.mysql",
                "NAME": t.db,
                "HOST": HOST,
                "PORT": t.port,
                "USER": "root",
            }
        },
    )
    django.setup()
    call_command("migrate", verbosity=0)
    from django.contrib.auth.models import Group, User

    joined = ADDED.replace(microsecond=7, tzinfo=dt.UTC)
    ann = User.objects.create(username="Ann", date_joined=joined)
    ann.groups.add(Group.objects.get_or_create(name="staff")[0])
    with transaction.atomic():
        with refused("duplicate user in a savepoint", IntegrityError), transaction.atomic():
            User.objects.create(username="Ann")
        User.objects.create(username="Bob", date_joined=joined)
    found = User.objects.get(groups__name="staff", username__contains="nn")
    same("user", (found.pk, found.is_active, found.date_joined), (ann.pk, True, joined))
    months = User.objects.annotate(month=TruncMonth("date_joined")).values_list("month")
    same(
        "users by month",
        [(m.date(), n) for m, n in months.annotate(Count("id"))],
        [(dt.date(2024, 1, 1), 2)],
    )
    models = io.StringIO()
    call_command("inspectdb", stdout=models)
    shows(
        "inspectdb",
        models.getvalue(),
        r"class AuthUser\(",
        r"username = models\.CharField\(unique=True, max_length=150",
        r"models\.ForeignKey\(AuthUser,",
    )


@journey
def node_journey(t):
    t.sql(ITEMS_TABLE)
    seen = json.loads(run(tool("node"), str(HERE / "journey.js"), HOST, str(t.port), t.db))
    row = {"id": 1, "name": "café 😀", "price": "2.50", "added": "2024-01-02T03:04:05.000Z"}
    expected = {
        "inserted": [1, 1],
        "binary": [row],
        "text": [row],
        "count": [{"n": 3}],
        "nested": [{"i": {"id": 1}}],
        "updated": [3, 2],
        "error": "ER_BAD_FIELD_ERROR",
    }
    for what, want in expected.items():
        same(what, seen[what], want)


@journey
def jdbc_journey(t):
    jar = os.environ.get("JDBC_JAR", "/usr/share/java/mariadb-java-client.jar")
    if not Path(jar).exists():
        raise Failure(f"missing tool: {jar}")
    t.sql(ITEMS_TABLE)
    scheme = "mysql" if "mysql-connector" in Path(jar).name else "mariadb"
    run(
        tool("java"),
        "-XX:TieredStopAtLevel=1",
        "-cp",
        jar,
        str(HERE / "Journey.java"),
        f"jdbc:{scheme}://{HOST}:{t.port}/{t.db}?user=root",
    )


def attempt(name, port, scratch):
    """In a child process: run one journey and leave its verdict in the scratch folder."""
    os.setpgid(0, 0)
    if name == "connector":
        with suppress(ImportError):  # the C extension loads only ahead of the system's OpenSSL
            import _mysql_connector  # noqa: F401
    try:
        target = Target(port, f"journey_{name}", scratch)
        target.recreate()
        JOURNEYS[name](target)
        verdict = ""
    except ModuleNotFoundError as error:
        verdict = f"missing tool: Python package {error.name}"
    except Exception as error:
        ours = [f for f in traceback.extract_tb(error.__traceback__) if f.name.endswith("_journey")]
        where = f"line {ours[-1].lineno}" if ours else "set-up"
        kind = "" if isinstance(error, Failure) else f"{type(error).__name__}: "
        verdict = f"{where}: {kind}{error}"
    (scratch / "verdict").write_text(" ".join(verdict.split())[:400], encoding="utf-8")


def verdicts(names, port, scratch):
    """Yield (name, problem) as journeys end; the problem is empty for a pass."""
    end = time.monotonic() + TOTAL_SECONDS
    waiting, running = list(names), {}
    while waiting or running:
        now = time.monotonic()
        if waiting and now >= end:
            yield waiting.pop(0), "not run: out of time"
        elif waiting and len(running) < PARALLEL:
            name = waiting.pop(0)
            (scratch / name).mkdir()
            child = multiprocessing.Process(target=attempt, args=(name, port, scratch / name))
            child.start()
            running[name] = child, min(end, now + JOURNEY_SECONDS)
        for name, (child, deadline) in list(running.items()):
            late = child.is_alive()
            if late and now < deadline:
                continue
            if late:
                os.killpg(child.pid, signal.SIGKILL)
            child.join()
            del running[name]
            verdict = scratch / name / "verdict"
            if verdict.exists():
                yield name, verdict.read_text(encoding="utf-8")
            else:
                yield name, "timed out" if late else f"crashed with exit code {child.exitcode}"
        time.sleep(0.02)


def main(arguments):
    names = list(dict.fromkeys(arguments[1:])) or list(JOURNEYS)
    if not arguments or not arguments[0].isdigit() or set(names) - set(JOURNEYS):
        print(f"usage: journeys.py PORT [NAME...]\nnames: {' '.join(JOURNEYS)}", file=sys.stderr)
        return 2
    passed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for name, problem in verdicts(names, int(arguments[0]), Path(scratch)):
            if problem:
                print(f"FAIL {name}: {problem}", flush=True)
            else:
                passed += 1
    print(f"{passed}/{len(names)} client journeys pass")
    return 0 if passed == len(names) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
