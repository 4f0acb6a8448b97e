"""Accounts for tests, and reading what a server has audited."""

import contextlib
import json
import uuid

import pymysql

from tests.harness.support import Client


def unique(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:10]}"


def new_user(root, *grants):
    """A client of a new account that holds the grants, such as "SELECT ON t"."""
    name = unique("user")
    root.run(f"CREATE USER {name}", *(f"GRANT {grant} TO {name}" for grant in grants))
    client = Client(root.server, user=name)
    client.name = name
    with contextlib.suppress(pymysql.OperationalError):  # its grants may not reach the database
        client.run(f"USE {root.database}")
        client.database = root.database
    return client


def audit_records(server, **wanted):
    lines = (server.data_dir / "log" / "fe.audit.log").read_text().split("\n")[:-1]
    return [record for record in map(json.loads, lines) if wanted.items() <= record.items()]


def last_record(client):
    return audit_records(client.server, connection_id=client.connection.thread_id())[-1]
