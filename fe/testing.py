"""A throwaway server for tests.

Use `temporary_server` as a context manager, or put `pytest_plugins = ["fe.testing"]` in a
conftest.py and ask for the `portico_server` fixture.
"""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from fe.configuration import ENVIRONMENT_PREFIX, KEYS

__all__ = ["portico_server", "temporary_server"]

_PATIENCE_SECONDS = 60
_READY = re.compile(r" -P(\d+) -uroot\n.*:(\d+)\n")


class TemporaryServer:
    """A server in a process of its own, on free ports of 127.0.0.1 unless told otherwise."""

    def __init__(self, directory: Path, settings: Mapping[str, object]) -> None:
        defaults = {"query_port": 0, "http_port": 0, "data_dir": directory / "data"}
        self._settings = {**defaults, **settings}
        self._log = directory / "stderr"
        self.host = "127.0.0.1"
        self.port = self.http_port = 0
        self.data_dir = Path(str(self._settings["data_dir"]))
        self.process: subprocess.Popen[str]
        self.start()

    @property
    def stderr(self) -> str:
        """All that the server has logged, over every restart."""
        return self._log.read_text(errors="replace")

    def start(self) -> None:
        command = [sys.executable, "-P", "-m", "fe", "serve", "--conf", os.devnull]
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                command, env=self._environment(), stdout=subprocess.PIPE, stderr=log, text=True
            )
        ready = self._read_announcement()
        if ready is None:
            self.kill()
            raise RuntimeError(f"The server did not start:\n{self.stderr}")
        self.port, self.http_port = map(int, ready.groups())

    def stop(self) -> int:
        """Stop with SIGTERM, and return the exit status."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_PATIENCE_SECONDS)
        self.kill()
        return self.process.returncode

    def kill(self) -> None:
        """Stop with SIGKILL, as a crash would."""
        self.process.kill()
        self.process.wait()
        if self.process.stdout:
            self.process.stdout.close()

    def restart(self, **changes: object) -> None:
        """Stop if need be, and start again on the same data. The ports may change."""
        self.stop()
        self._settings |= changes
        self.start()

    def _environment(self) -> dict[str, str]:
        if unknown := self._settings.keys() - KEYS:
            raise TypeError(f"Unknown settings: {', '.join(sorted(unknown))}")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ENVIRONMENT_PREFIX)}
        for key, value in self._settings.items():
            environment[ENVIRONMENT_PREFIX + key.upper()] = "" if value is None else str(value)
        # The server is this very copy of Portico, wherever the tests run from.
        paths = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
        return environment | {"PYTHONPATH": os.pathsep.join(paths)}

    def _read_announcement(self) -> re.Match[str] | None:
        give_up = threading.Timer(_PATIENCE_SECONDS, self.process.kill)
        give_up.start()
        try:
            printed = ""
            for line in self.process.stdout or ():
                printed += line
                if ready := _READY.search(printed):
                    return ready
            return None
        finally:
            give_up.cancel()


@contextlib.contextmanager
def temporary_server(**settings: object) -> Iterator[TemporaryServer]:
    """Run a server with an empty data folder. The keywords are the keys of fe.conf."""
    with tempfile.TemporaryDirectory(prefix="portico-") as directory:
        server = TemporaryServer(Path(directory), settings)
        try:
            yield server
        finally:
            server.stop()


with contextlib.suppress(ImportError):
    import pytest

    @pytest.fixture(scope="session")
    def portico_server() -> Iterator[TemporaryServer]:
        with temporary_server() as server:
            yield server
