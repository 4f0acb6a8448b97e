"""The console's routes. Each request logs in with a SQL account, and is audited as a login."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import duckdb
from aiohttp import web

from analysis.base.errors import Er, SqlError
from fe.console import audit, lineage, overview
from fe.console.rendering import BadRequest, Visit, render
from fe.http.access import basic_login, require_own_site, unauthorized
from qe.audit.index import AuditIndex
from qe.server import ServerState

T = TypeVar("T")
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_PAGES: dict[str, Callable[[Visit], str]] = {
    "/": overview.page,
    "/audit": audit.list_page,
    "/audit/{query_id}": audit.record_page,
    "/lineage": lineage.page,
}
_HEADERS = {
    # No script runs and nothing is fetched, whatever a page should come to hold.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_CSV_HEADERS = {
    "Content-Type": "text/csv; charset=utf-8",
    "Content-Disposition": 'attachment; filename="audit.csv"',
}
_REFUSED_LOGINS = {Er.ACCESS_DENIED_ERROR, Er.ACCOUNT_HAS_BEEN_LOCKED}


def install(app: web.Application, server: ServerState) -> None:
    console = _Console(server)
    app.add_routes([web.get(path, console.handler(page)) for path, page in _PAGES.items()])
    app.add_routes([web.get("/audit.csv", console.export, allow_head=False)])
    app.cleanup_ctx.append(console.running)


class _Console:
    def __init__(self, server: ServerState) -> None:
        self._server = server
        self._index = AuditIndex(server.settings.data_dir)
        self._workers = ThreadPoolExecutor(16, "console")

    def handler(self, page: Callable[[Visit], str]) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            html = await self._visit(request, page)
            return web.Response(text=html, content_type="text/html", headers=_HEADERS)

        return handle

    async def export(self, request: web.Request) -> web.StreamResponse:
        lines = await self._visit(request, audit.export)
        response = web.StreamResponse(headers=_HEADERS | _CSV_HEADERS)
        await response.prepare(request)
        while chunk := await self._in_worker(lambda: _next_chunk(lines)):
            await response.write(chunk)
        await response.write_eof()
        return response

    async def running(self, _: web.Application) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(self._workers.shutdown, cancel_futures=True)

    async def _visit(self, request: web.Request, view: Callable[[Visit], T]) -> T:
        require_own_site(request, self._server.settings)
        user, password = basic_login(request)

        def logged_in() -> T:
            with self._server.internal_connection(user, password, request.remote or "") as client:
                parameters = {**request.query, **request.match_info}
                visit = Visit(client.execution(), self._index, request.path, parameters)
                try:
                    return view(visit)
                except BadRequest as refusal:
                    html = render("error.html", visit, message=str(refusal))
                    raise refusal.status(
                        text=html, content_type="text/html", headers=_HEADERS
                    ) from None

        try:
            return await self._in_worker(logged_in)
        except SqlError as error:
            if error.code in _REFUSED_LOGINS:
                raise unauthorized(error.message) from None
            if error.code is Er.SECURE_TRANSPORT_REQUIRED:
                raise web.HTTPForbidden(text=f"{error}\n") from None
            raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
        except (OSError, duckdb.Error) as error:
            raise web.HTTPServiceUnavailable(text=f"Cannot read the audit log: {error}\n") from None

    async def _in_worker(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._workers, work)


def _next_chunk(lines: Iterator[str]) -> bytes:
    return "".join(itertools.islice(lines, 1000)).encode()
