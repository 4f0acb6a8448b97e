"""Doris's Stream Load: a PUT whose body is the file of a LOAD DATA."""

from __future__ import annotations

import asyncio
import functools
import itertools
import json
import time
import uuid
from collections.abc import Callable, Iterator

from aiohttp import HttpVersion11, web

from analysis.base.errors import Er, SqlError
from analysis.grammar import Parsed
from analysis.statement import OriginStatement
from analysis.syntax.nodes import TableName
from analysis.syntax.printer import to_sql
from fe.http.access import basic_login, require_own_site, unauthorized
from fe.http.load_headers import settings_for, statement_for
from protocol.worker import Worker
from qe.base.statement_text import valid_unicode
from qe.base.uploads import Upload
from qe.loading.labels import LABEL_USED
from qe.server import ServerState
from qe.session.context import ConnectContext
from qe.stmt_executor import Outcome

_ROUTE = "/api/{db}/{table}/_stream_load"
_MOST_WARNINGS = 10


def routes(server: ServerState) -> list[web.RouteDef]:
    numbers = itertools.count(int(time.time() * 1000))
    running = 0

    async def load(request: web.Request) -> web.Response:
        nonlocal running
        require_own_site(request, server.settings)
        if running >= server.settings.qe_max_connection:
            raise web.HTTPServiceUnavailable(text="Too many loads are running.\n")
        running += 1
        try:
            return await _StreamLoad(server, request, next(numbers)).answer()
        finally:
            running -= 1

    return [web.put(_ROUTE, load, expect_handler=_continue_later)]


async def _continue_later(_: web.Request) -> None:
    """`100 Continue` is sent when the body is wanted, so a refused load is never uploaded."""


class _StreamLoad:
    def __init__(self, server: ServerState, request: web.Request, number: int) -> None:
        self._server = server
        self._request = request
        self._number = number
        self._login = basic_login(request)
        self._loop = asyncio.get_running_loop()
        self._label = request.headers.get("label") or str(uuid.uuid4())
        self._upload = Upload(lambda _: self._body())
        self._bytes = 0
        self._read_seconds = 0.0
        self._context: ConnectContext | None = None

    async def answer(self) -> web.Response:
        began = time.monotonic()
        worker = Worker(f"load-{self._number}")
        running = worker.run(self._run)
        worker.stop()
        try:
            outcome = await asyncio.shield(running)
        except SqlError as refusal:
            raise unauthorized(refusal.message) from None
        except asyncio.CancelledError:  # the server is stopping
            self._disconnect()
            await asyncio.wait([running])
            raise
        reply = self._reply(outcome, time.monotonic() - began)
        response = web.json_response(reply, dumps=functools.partial(json.dumps, indent=4))
        if not self._request.content.at_eof():
            response.force_close()
        return response

    def _disconnect(self) -> None:
        if self._context:
            self._context.interrupt()
        if transport := self._request.transport:
            transport.abort()

    # In the worker

    def _run(self) -> Outcome:
        request = self._request
        table = TableName(request.match_info["table"], request.match_info["db"])
        with self._server.internal_connection(*self._login, request.remote or "") as client:
            self._context = context = client.connection
            context.peer.disconnect = lambda: self._on_loop(self._disconnect)
            try:
                statement = statement_for(table, request.headers)
                hints = settings_for(request.headers)
            except SqlError as error:
                origin = OriginStatement(f"LOAD DATA LOCAL INFILE '' INTO TABLE {to_sql(table)}")
                return client.executor(origin).fail(error)
            # Whatever the server's default, nobody is there to commit.
            context.variables = context.variables.updated({"autocommit": 1})
            origin, parsed = OriginStatement(statement.to_sql()), Parsed(statement, 0, hints)
            return client.executor(origin, parsed, upload=self._upload).execute()

    def _on_loop(self, action: Callable[[], None]) -> None:
        self._loop.call_soon_threadsafe(action)

    def _body(self) -> Iterator[bytes]:
        self._on_loop(self._invite_body)
        while True:
            began = time.monotonic()
            chunk = asyncio.run_coroutine_threadsafe(self._read(), self._loop).result()
            self._read_seconds += time.monotonic() - began
            self._bytes += len(chunk)
            if not chunk:
                return
            yield chunk

    # On the loop

    def _invite_body(self) -> None:
        request = self._request
        waits = request.headers.get("Expect", "").lower() == "100-continue"
        if waits and request.version == HttpVersion11 and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")

    async def _read(self) -> bytes:
        try:
            async with asyncio.timeout(self._server.settings.net_write_timeout):
                return await self._request.content.readany()
        except Exception as error:  # aiohttp has many ways to say that a body broke off
            raise SqlError(Er.NET_READ_ERROR, "The request's body did not arrive whole") from error

    def _reply(self, outcome: Outcome, seconds: float) -> dict[str, object]:
        tally = self._upload.counts
        failed = isinstance(outcome, SqlError)
        status: dict[str, object] = {"Status": "Success", "Message": "OK"}
        if isinstance(outcome, SqlError):
            status = {"Status": "Fail", "Message": valid_unicode(outcome.message)}
            if outcome.code is LABEL_USED:
                status |= {"Status": "Label Already Exists", "ExistingJobStatus": "FINISHED"}
        elif tally.first_fault:
            status["FirstErrorMsg"] = valid_unicode(tally.first_fault.message)
        if not failed and self._context and self._context.warnings:
            first = self._context.warnings[:_MOST_WARNINGS]
            status["Warnings"] = [valid_unicode(warning.message) for warning in first]
        return {
            "TxnId": self._number,
            "Label": valid_unicode(self._label),
            "Comment": valid_unicode(self._request.headers.get("comment", "")),
            "TwoPhaseCommit": "false",
            **status,
            "NumberTotalRows": tally.rows,
            "NumberLoadedRows": 0 if failed else tally.selected,
            "NumberFilteredRows": tally.rejected,
            "NumberUnselectedRows": 0 if failed else tally.rows - tally.rejected - tally.selected,
            "LoadBytes": self._bytes,
            "LoadTimeMs": round(seconds * 1000),
            "ReadDataTimeMs": round(self._read_seconds * 1000),
            "WriteDataTimeMs": round((seconds - self._read_seconds) * 1000),
        }
