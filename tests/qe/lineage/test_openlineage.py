"""Recorded lineage as OpenLineage events: exported, and sent to an endpoint that the test runs."""

import datetime as dt
import json
import queue
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from analysis.inspection.lineage.edges import Place
from fe.testing import temporary_server
from qe.base.errors import StartupError
from qe.base.metrics import Metrics
from qe.lineage import sender
from qe.lineage.links import Change
from qe.settings import Settings
from tests.harness.support import Client, wait_until
from tests.harness.users import new_user


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.received.put((self.path, self.headers["Authorization"], event))
        self.server.open.wait(30)
        self.send_response(self.server.answers.pop(0) if self.server.answers else 201)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.received, server.answers, server.open = queue.Queue(), [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.open.set()
        server.shutdown()


def summary(event):
    """Checks what the specification requires, and gives the inputs and the output."""
    assert dt.datetime.fromisoformat(event["eventTime"]).tzinfo
    assert uuid.UUID(event["run"]["runId"])
    assert event["schemaURL"].endswith("/OpenLineage.json#/$defs/RunEvent")
    assert all((event["producer"], event["job"]["namespace"], event["job"]["name"]))
    [output] = event["outputs"]
    assert all(facet["_producer"] and facet["_schemaURL"] for facet in output["facets"].values())
    how = output["facets"].get("lifecycleStateChange", {}).get("lifecycleStateChange")
    return [each["name"] for each in event["inputs"]], output["name"], how


def test_export_has_what_is_current_and_what_was_only_counted(db):
    db.run("INSERT INTO c SELECT * FROM b", "TRUNCATE c", "CREATE VIEW v AS SELECT COUNT(*) FROM c")
    db.run("INSERT INTO b SELECT x, (SELECT COUNT(*) FROM c) FROM a")
    with new_user(db, f"SELECT, SHOW VIEW ON {db.database}.*") as user:
        command = [sys.executable, "-m", "fe", "lineage", "--recorded", "--namespace", "o'k"]
        login = ["-P", str(db.server.port), "-u", user.name]
        lines = subprocess.check_output([*command, *login], text=True, timeout=60).splitlines()
    events = [json.loads(line.replace(f"{db.database}.", "")) for line in lines]
    assert [event["eventType"] for event in events] == ["START", "COMPLETE"] * 2
    assert list(map(summary, events[1::2])) == [(["a", "c"], "b", None), (["c"], "v", None)]
    source = {
        "namespace": "o'k",
        "name": "a",
        "field": "x",
        "transformations": [{"type": "DIRECT"}],
    }
    fields = events[1]["outputs"][0]["facets"]["columnLineage"]["fields"]
    assert fields == {"x": {"inputFields": [source]}}


def test_what_commits_is_sent_and_no_statement_waits_for_it(endpoint):
    settings = {
        "openlineage_namespace": "prod",
        "openlineage_api_key": "k",
        "openlineage_timeout": 60,
    }
    with temporary_server(openlineage_url=endpoint.url, **settings) as server, Client(server) as db:
        db.run("CREATE DATABASE d", "USE d", "CREATE TABLE a (x INT)", "CREATE TABLE b LIKE a")
        db.run("BEGIN", "INSERT INTO a SELECT x FROM b", "ROLLBACK")
        db.run("INSERT INTO b SELECT COUNT(*) FROM a")
        path, authorization, first = endpoint.received.get(timeout=30)  # which is not answered yet
        db.run("INSERT OVERWRITE TABLE b SELECT x FROM a", "RENAME TABLE b TO c", "DROP TABLE c")
        endpoint.open.set()
        events = [endpoint.received.get(timeout=30)[2] for _ in range(7)]
    assert (path, authorization, first["job"]["namespace"]) == (
        "/api/v1/lineage",
        "Bearer k",
        "prod",
    )
    assert (first["eventType"], first["run"]) == ("START", events[0]["run"])
    assert list(map(summary, events[::2])) == [
        (["d.a"], "d.b", None),
        (["d.a"], "d.b", "OVERWRITE"),
        ([], "d.c", "RENAME"),
        ([], "d.c", "DROP"),
    ]


CHANGE = Change("id", 1, emptied=(Place("internal", "d", "t", ""),))


@pytest.mark.parametrize(
    ("answers", "posts", "sent"),
    [([503, 429], 4, 1), ([500] * 3, 3, 0), ([400], 1, 0), ([302], 1, 0)],
)
def test_only_passing_faults_are_tried_again(endpoint, monkeypatch, answers, posts, sent):
    monkeypatch.setattr(sender, "_PAUSES", (0, 0, 0))
    endpoint.answers += answers
    endpoint.open.set()
    sending = sender.Sender(Settings(openlineage_url=endpoint.url), metrics := Metrics())
    sending.offer([CHANGE])
    wait_until(lambda: metrics.total("lineage_sent") + metrics.total("lineage_dropped"))
    sending.close()
    assert (endpoint.received.qsize(), metrics.total("lineage_sent")) == (posts, sent)


def test_a_silent_endpoint_times_out_and_the_queue_is_bounded(endpoint, monkeypatch):
    monkeypatch.setattr(sender, "_PAUSES", (0,))
    limits = {"openlineage_queue_size": 2, "openlineage_timeout": 1}
    sending = sender.Sender(Settings(openlineage_url=endpoint.url, **limits), metrics := Metrics())
    sending.offer([CHANGE])
    endpoint.received.get(timeout=30)
    sending.offer([CHANGE] * 5)
    assert metrics.total("lineage_dropped") >= 3
    wait_until(lambda: metrics.total("lineage_dropped") >= 4)
    endpoint.open.set()
    sending.close()


@pytest.mark.parametrize("url", ["localhost:5000", "http://", "http://localhost:port"])
def test_a_bad_address_stops_the_start(url):
    with pytest.raises(StartupError, match="openlineage_url"):
        sender.Sender(Settings(openlineage_url=url), Metrics())
