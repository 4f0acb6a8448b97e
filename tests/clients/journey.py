"""What the journeys share. A journey is a short piece of real work in one real client."""

import datetime as dt
import os
import re
import subprocess
from dataclasses import dataclass

import pymysql

HOST = "127.0.0.1"
ITEMS_TABLE = """CREATE TABLE items (
  id INT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  name VARCHAR(40) NOT NULL,
  price DECIMAL(10,2) DEFAULT '0.00',
  added DATETIME)"""
ITEMS_ROWS = """INSERT INTO items VALUES
  (1, 'tea', 2.50, '2024-01-02 03:04:05'), (2, 'café', 10.00, NULL)"""
ADDED = dt.datetime(2024, 1, 2, 3, 4, 5)
AWKWARD = 'it\'s a "back\\slash"; 50% 😀\nline two'


def same(got, want):
    """Compares by repr, so that 1, 1.0, True and Decimal('1.00') all differ."""
    assert repr(got) == repr(want), f"got {got!r}, want {want!r}"


def shows(text, *patterns):
    for pattern in patterns:
        assert re.search(pattern, text), f"no match for {pattern!r} in {text}"


def run(*command, stdin="", env=None):
    """A command's output. Anything on stderr is a failure, since users read it."""
    done = subprocess.run(
        command,
        input=stdin,
        env=env,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=120,
    )
    assert (done.returncode, done.stderr.strip()) == (0, ""), done.stderr + done.stdout
    return done.stdout


def terminal_environment(home):
    folders = {"HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    return os.environ | folders | {"TERM": "dumb", "LC_ALL": "C.UTF-8"}


@dataclass
class Target:
    """The database that a journey works in."""

    port: int
    database: str

    @property
    def url(self):
        return f"mysql+pymysql://root@{HOST}:{self.port}/{self.database}"

    def connect(self, **options):
        return pymysql.connect(
            host=HOST, port=self.port, user="root", database=self.database, **options
        )

    def sql(self, *statements):
        """Run statements on a fresh connection, and give the rows of the last."""
        with self.connect(autocommit=True) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall())
