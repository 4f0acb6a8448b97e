"""How the commands that talk to a running server reach it."""

from __future__ import annotations

import contextlib
import getpass
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import pymysql
from pymysql.constants import CLIENT
from typer import Option

from fe.errors import CommandError

Host = Annotated[str, Option("--host", "-h", help="The server's address.")]
Port = Annotated[int, Option("--port", "-P", envvar="PORTICO_QUERY_PORT", help="Its MySQL port.")]
User = Annotated[str, Option("--user", "-u", help="The account.")]
AskPassword = Annotated[
    bool, Option("--password", "-p", help="Ask for a password; else PORTICO_PASSWORD has it.")
]
SslCa = Annotated[
    Path | None,
    Option(exists=True, dir_okay=False, help="Require TLS, and check the server by this CA."),
]

if TYPE_CHECKING:
    _PyMySqlConnection = pymysql.Connection[pymysql.cursors.Cursor]
else:
    _PyMySqlConnection = pymysql.Connection


class Connection(_PyMySqlConnection):
    on_sent: Callable[[int], object] | None = None  # told the size of each packet of a file
    local_file: Path | None = None  # what LOAD DATA gets, whichever file it names

    def _read_packet(self, *arguments: Any) -> Any:
        packet = super()._read_packet(*arguments)  # type: ignore[no-untyped-call]
        if self.local_file and packet.is_load_local_packet():
            packet = type(packet)(b"\xfb" + os.fsencode(self.local_file), self.encoding)
            self.local_file = None
        return packet

    def write_packet(self, payload: bytes) -> None:
        super().write_packet(payload)
        if self.on_sent:
            self.on_sent(len(payload))


@dataclass(frozen=True, slots=True)
class Login:
    host: str
    port: int
    user: str
    password: str = field(repr=False)
    ssl_ca: Path | None

    @classmethod
    def of(cls, host: str, port: int, user: str, ask: bool, ssl_ca: Path | None) -> Login:
        password = getpass.getpass() if ask else os.environ.get("PORTICO_PASSWORD", "")
        return cls(host, port, user, password, ssl_ca)

    def connect(self, database: str | None = None, *, local_files: bool = False) -> Connection:
        """Values come back as the server prints them."""
        return Connection(
            host=self.host,
            port=self.port,
            user=self.user,
            password=os.fsencode(self.password),
            database=database,
            conv={},
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            local_infile=local_files,
            ssl_ca=str(self.ssl_ca) if self.ssl_ca else None,
            ssl_verify_cert=bool(self.ssl_ca) or None,
            ssl_verify_identity=bool(self.ssl_ca) or None,
        )


def describe(error: pymysql.Error) -> str:
    return f"ERROR {error.args[0]}: {error.args[-1] or 'The connection is closed'}"


@contextlib.contextmanager
def server_errors() -> Iterator[None]:
    try:
        yield
    except pymysql.Error as error:
        raise CommandError(describe(error)) from error
