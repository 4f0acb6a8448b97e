"""The server's own log, as text and as JSON."""

import json
import os

import pymysql
import pytest

from fe.testing import temporary_server

# Python runs this file as the server starts. No statement is known to cause an internal error.
FAULT = """
import logging
from protocol.reply import ChannelReply

def rows(self, fields, batches):
    logging.getLogger("sqlglot").warning("a library speaks")
    password = "sesame".upper()
    raise RuntimeError("planted")

ChannelReply.rows = rows
"""


@pytest.fixture
def internal_error(tmp_path, monkeypatch):
    """Gives the log of a server that had one, and the audit record of the statement."""
    (tmp_path / "sitecustomize.py").write_text(FAULT)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    def provoke(**settings):
        with temporary_server(**settings) as server:
            with (
                pymysql.connect(host=server.host, port=server.port, user="root") as client,
                pytest.raises(pymysql.Error, match="1815"),
            ):
                client.query("SELECT 1")
            [audit_log] = server.data_dir.rglob("fe.audit.log")
            records = map(json.loads, audit_log.read_bytes().splitlines())
            [record] = (each for each in records if each["error_code"] == 1815)
            assert "RuntimeError: planted" in server.stderr
            assert "SESAME" not in server.stderr
            return server.stderr, record

    return provoke


def test_each_json_line_leads_to_the_audit_record(internal_error):
    log, record = internal_error(sys_log_format="json")
    lines = [json.loads(line) for line in log.splitlines()]
    events = [(line["level"], line["event"]) for line in lines]
    assert events == [("warning", "a library speaks"), ("error", "internal error")]
    for line in lines:
        for key in ("query_id", "connection_id", "user"):
            assert line[key] == record[key]


def test_a_text_line_leads_to_the_audit_record(internal_error):
    log, record = internal_error(sys_log_level="ERROR")
    [line] = (each for each in log.splitlines() if "internal error" in each)
    assert f"query_id='{record['query_id']}' user='root'" in line
    assert "a library speaks" not in log
