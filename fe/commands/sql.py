"""`portico sql`."""

import sys
from typing import Annotated

from typer import Option

from fe import client
from fe.shell import Shell


def command(
    execute: Annotated[
        str | None, Option("--execute", "-e", metavar="SQL", help="Run this and exit.")
    ] = None,
    database: Annotated[str | None, Option("--database", "-D", help="The one to use.")] = None,
    table: Annotated[
        bool | None, Option("--table/--tsv", help="How to print rows (a table on a terminal).")
    ] = None,
    host: client.Host = "127.0.0.1",
    port: client.Port = 9030,
    user: client.User = "root",
    password: client.AskPassword = False,
    ssl_ca: client.SslCa = None,
) -> None:
    """Run SQL on a server: from -e, from standard input, or at a prompt."""
    login = client.Login.of(host, port, user, password, ssl_ca)
    with client.server_errors(), login.connect(database) as connection:
        shell = Shell(login, connection, tables=sys.stdout.isatty() if table is None else table)
        if execute is not None:
            shell.run_script(execute)
        elif sys.stdin.isatty():
            shell.converse()
        else:
            shell.run_script(sys.stdin.buffer.read())
