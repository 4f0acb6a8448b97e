"""Posting lineage to an OpenLineage endpoint, from a thread of its own."""

from __future__ import annotations

import http.client
import json
import queue
import threading
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from urllib.parse import urlsplit

import structlog

from qe.base.errors import StartupError
from qe.base.metrics import Metrics
from qe.lineage.links import Change
from qe.lineage.openlineage import Events, Json
from qe.settings import Settings

_PAUSES = (0, 1, 5)  # seconds before each attempt
_LAST_SECONDS = 2  # that a shutdown waits for what is queued
_PASSING = (408, 429)  # refusals that are worth another attempt, as are those from 500


class Sender:
    """What the endpoint does not take in time is dropped, counted and logged."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        try:
            self._url = url = urlsplit(settings.openlineage_url)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("it must begin with http:// or https:// and a host")
            if url.username is not None:
                raise ValueError("give a key in openlineage_api_key, not a user in the address")
        except ValueError as error:
            raise StartupError(f"openlineage_url is no usable address: {error}") from None
        if min(settings.openlineage_queue_size, settings.openlineage_timeout) < 1:
            raise StartupError("openlineage_queue_size and openlineage_timeout must be at least 1")
        self._settings = settings
        self._metrics = metrics
        self._events = Events(settings.openlineage_namespace)
        self._queue: queue.Queue[Change | None] = queue.Queue(settings.openlineage_queue_size)
        self._thread = threading.Thread(target=self._send_all, name="openlineage", daemon=True)
        self._thread.start()

    def offer(self, changes: Iterable[Change]) -> None:
        for change in changes:
            try:
                self._queue.put_nowait(change)
            except queue.Full:
                self._drop(change, "the queue is full")

    def close(self) -> None:
        with suppress(queue.Full):
            self._queue.put_nowait(None)
        self._thread.join(_LAST_SECONDS)
        if self._thread.is_alive():
            structlog.get_logger().warning("stopped with lineage still to be sent")

    def _send_all(self) -> None:
        while change := self._queue.get():
            faults = filter(None, map(self._deliver, self._events.of_change(change)))
            if fault := next(faults, None):
                self._drop(change, fault)
            else:
                self._metrics.lineage_sent.inc()

    def _deliver(self, event: Json) -> str | None:
        """What went wrong, if anything did."""
        for pause in _PAUSES:
            time.sleep(pause)
            try:
                status = self._post(json.dumps(event).encode())
            except (OSError, http.client.HTTPException) as error:
                fault = str(error) or type(error).__name__
                continue
            except ValueError:  # whose message would quote the key
                return "HTTP cannot carry the address or the key"
            if 200 <= status < 300:
                return None
            fault = f"the endpoint answered {status}"
            if status < 500 and status not in _PASSING:
                break
        return fault

    def _post(self, body: bytes) -> int:
        """No redirection is followed, so the key goes nowhere else."""
        url, key = self._url, self._settings.openlineage_api_key
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        path = url.path if url.path.strip("/") else "/api/v1/lineage"
        headers = {"Content-Type": "application/json"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        with closing(kind(url.netloc, timeout=self._settings.openlineage_timeout)) as connection:
            connection.request("POST", f"{path}?{url.query}" if url.query else path, body, headers)
            return connection.getresponse().status

    def _drop(self, change: Change, reason: str) -> None:
        self._metrics.lineage_dropped.inc()
        structlog.get_logger().warning("lineage not sent", query_id=change.query_id, reason=reason)
