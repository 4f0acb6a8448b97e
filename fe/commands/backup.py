"""`portico backup`."""

import itertools
import operator
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated

from pymysql.cursors import SSCursor
from typer import Argument

from fe import client
from fe.errors import CommandError


def command(
    folder: Annotated[Path, Argument(help="The data folder to create.")],
    host: client.Host = "127.0.0.1",
    port: client.Port = 9030,
    user: client.User = "root",
    password: client.AskPassword = False,
    ssl_ca: client.SslCa = None,
) -> None:
    """Copy a running server's data and audit log into a new data folder."""
    if folder.exists():
        raise CommandError(f"{folder} exists already")
    login = client.Login.of(host, port, user, password, ssl_ca)
    os.umask(0o077)
    try:
        # The folder gets its name only when it is whole and on disk.
        with tempfile.TemporaryDirectory(".partial", f"{folder.name}.", folder.parent) as partial:
            with client.server_errors(), login.connect() as connection:
                cursor = connection.cursor(SSCursor)
                cursor.execute("BACKUP TO CLIENT")
                size = _save(cursor, Path(partial))
            os.rename(partial, folder)
            _sync(folder.parent)
    except OSError as error:
        raise CommandError(f"Cannot write {folder}: {error.strerror}") from error
    print(f"Copied {size / 2**20:.1f} MB. To serve the copy: portico serve --data-dir {folder}")


def _save(pieces: Iterable[tuple[str, bytes]], folder: Path) -> int:
    size = 0
    for name, own in itertools.groupby(pieces, operator.itemgetter(0)):
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise CommandError(f"The server sent a path outside the folder: {name!r}")
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        with path.open("xb") as file:
            size += sum(file.write(content) for _, content in own)
        _sync(path)
        _sync(path.parent)
    return size


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
