"""A real MySQL to compare with, set up as Portico's defaults are."""

import contextlib
import getpass
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pymysql
from pymysql.constants import CLIENT

ZONES = ["America/New_York", "Europe/Berlin", "Australia/Lord_Howe"]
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
                _load_zones(mysqld, port)
                yield port
            finally:
                process.kill()


def _load_zones(mysqld, port):
    """A new MySQL knows no zone by name."""
    converter = Path(shutil.which(mysqld)).with_name("mysql_tzinfo_to_sql")
    login = {"user": "root", "database": "mysql", "client_flag": CLIENT.MULTI_STATEMENTS}
    with pymysql.connect(host="127.0.0.1", port=port, autocommit=True, **login) as connection:
        for zone in ZONES:
            command = [converter, f"/usr/share/zoneinfo/{zone}", zone]
            with connection.cursor() as cursor:
                cursor.execute(subprocess.check_output(command, text=True))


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
