"""What the program decides for the wire."""

import ssl
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Options:
    server_version: str
    key_directory: Path
    spool_directory: Path  # for the rows of large cursors
    max_connections: int
    max_prepared_statements: int
    login_seconds: float
    tls: ssl.SSLContext | None = None
