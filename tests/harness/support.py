"""What tests of every package share."""

import os
import shutil

import pymysql
import pytest


class Client:
    """A PyMySQL connection, as root and with autocommit unless told otherwise."""

    def __init__(self, server, **options):
        self.server = server
        self.database = options.get("database")
        defaults = {"user": "root", "autocommit": True, "read_timeout": 60}
        self.connection = pymysql.connect(host="127.0.0.1", port=server.port, **defaults | options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.connection.open:
            self.connection.close()

    def another(self, **options):
        """A second connection to the same database."""
        return Client(self.server, **{"database": self.database} | options)

    def run(self, *statements):
        """Run each statement and return the affected rows of the last."""
        with self.connection.cursor() as cursor:
            return [cursor.execute(statement) for statement in statements][-1]

    def rows(self, sql, arguments=None):
        with self.connection.cursor() as cursor:
            cursor.execute(sql, arguments)
            return list(cursor.fetchall())

    def value(self, sql, arguments=None):
        [[value]] = self.rows(sql, arguments)
        return value

    def error(self, sql):
        """The number and message of the error that the statement must give."""
        with pytest.raises(pymysql.Error) as raised:
            self.run(sql)
        return raised.value.args


def missing(what):
    """Skip on a user's machine; in CI everything is installed, so fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(name):
    """The path of a client program, looked for in $MYSQL_BIN and then on the PATH."""
    path = shutil.which(name, path=os.environ.get("MYSQL_BIN")) or shutil.which(name)
    return path or missing(name)
