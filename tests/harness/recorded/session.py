"""Runs statements on Portico or MySQL, and gives their outcomes as they were sent."""

import uuid
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import CR, FIELD_TYPE

from tests.harness.recorded.outcomes import Error, Ok, Outcome, Rows
from tests.harness.recorded.words import counts_rows

BINARY_CHARSET = 63
TYPE_CLASSES: dict[int, str] = {
    getattr(FIELD_TYPE, name): type_class
    for type_class, names in {
        "int": "TINY SHORT INT24 LONG LONGLONG YEAR",
        "decimal": "DECIMAL NEWDECIMAL",
        "float": "FLOAT DOUBLE",
        "binary": "BIT",
        "date": "DATE NEWDATE",
        "datetime": "DATETIME TIMESTAMP",
        "time": "TIME",
        "json": "JSON",
        "null": "NULL",
    }.items()
    for name in names.split()
}


def type_class(field: Any) -> str:
    string_class = "binary" if field.charsetnr == BINARY_CHARSET else "text"
    return TYPE_CLASSES.get(field.type_code, string_class)


class Session:
    """A connection to a database of its own; it reconnects after a drop."""

    def __init__(self, port: int, timeout: int = 30) -> None:
        self._timeout = timeout
        self._port = port
        self._database = f"recorded_{uuid.uuid4().hex[:12]}"
        self._created = False
        self._connection: Any = None

    def execute(self, sql: str) -> Outcome:
        try:
            if self._connection is None:
                self._connect()
            return self._query(sql)
        except Exception as error:  # a malformed packet raises more than pymysql.Error
            number = error.args[0] if isinstance(error, pymysql.Error) and error.args else None
            if not isinstance(number, int) or number <= 0:
                number = CR.CR_UNKNOWN_ERROR
            outcome = Error(number, str(error.args[-1]) if error.args else repr(error))
            if outcome.from_client:
                self._disconnect()
            return outcome

    def close(self) -> None:
        self._disconnect()  # ends any open transaction
        if self._created:
            self.execute(f"DROP DATABASE {self._database}")
            self._disconnect()

    def _connect(self) -> None:
        encoders: Any = pymysql.converters.encoders
        self._connection = pymysql.connect(
            host="127.0.0.1",
            port=self._port,
            user="root",
            autocommit=True,
            conv=encoders,  # no decoders: cells stay the bytes that were sent
            use_unicode=False,
            read_timeout=self._timeout,
            write_timeout=self._timeout,
        )
        try:
            self._query("SET NAMES utf8mb4 COLLATE utf8mb4_0900_bin")
            if not self._created:
                self._query(f"CREATE DATABASE {self._database}")
                self._created = True
            self._query(f"USE {self._database}")
        except Exception:
            self._disconnect()
            raise

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(pymysql.Error, OSError):
                self._connection.close()
            self._connection = None

    def _query(self, sql: str) -> Rows | Ok:
        with self._connection.cursor() as cursor:
            affected = cursor.execute(sql.encode())
            if not cursor.description:
                return Ok(affected if counts_rows(sql) else None)
            fields = cursor._result.fields  # cursor.description lacks the character set
            return Rows(
                tuple(field.name.encode() for field in fields),
                tuple(map(type_class, fields)),
                tuple(cursor.fetchall()),
            )
