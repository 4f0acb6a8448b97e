"""A real MySQL to compare with, set up as Portico's defaults are."""

import contextlib
import getpass
import socket
import subprocess
import tempfile
import time

import pymysql

_OPTIONS = [
    "--bind-address=127.0.0.1",
    "--mysqlx=OFF",
    "--skip-log-bin",
    "--local-infile=1",
    "--default-time-zone=+00:00",
    "--collation-server=utf8mb4_0900_bin",
]


@contextlib.contextmanager
def reference_mysql(mysqld, *options):
    """Run that `mysqld` on an empty folder, and give its port."""
    with tempfile.TemporaryDirectory(prefix="mysql-") as folder:
        command = [mysqld, "--no-defaults", f"--user={getpass.getuser()}", f"--datadir={folder}"]
        subprocess.run([*command, "--initialize-insecure"], check=True, capture_output=True)
        port = _free_port()
        command += [f"--port={port}", f"--socket={folder}/socket", *_OPTIONS, *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                _wait_for(port, process)
                yield port
            finally:
                process.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _wait_for(port, process):
    deadline = time.monotonic() + 120
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(pymysql.OperationalError):
            pymysql.connect(host="127.0.0.1", port=port, user="root").close()
            return
        time.sleep(0.2)
    raise RuntimeError("MySQL did not start")
