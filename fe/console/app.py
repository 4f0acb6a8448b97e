"""The console's routes. Each request logs in with a SQL account, and is audited as a login."""

from __future__ import annotations

import asyncio
import codecs
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import duckdb
from aiohttp import web

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import Account
from fe.console import access, audit, lineage, login, overview
from fe.console.rendering import HEADERS, BadRequest, Visit, html_response, render
from fe.http.access import require_own_site
from qe.audit.index import AuditIndex
from qe.server import ServerState

T = TypeVar("T")
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

_PAGES: dict[str, Callable[[Visit], str]] = {
    "/": overview.page,
    "/audit": audit.list_page,
    "/audit/{query_id}": audit.record_page,
    "/access": access.page,
    "/unread": access.unread_page,
    "/lineage": lineage.page,
}
_FILES: dict[str, Callable[[Visit], Iterator[str]]] = {
    "audit.csv": audit.export,
    "access.csv": access.export,
    "unread.csv": access.export_unread,
    "lineage.jsonl": lineage.export,
}


def install(app: web.Application, server: ServerState) -> None:
    console = _Console(server)
    routes = [
        *(web.get(path, console.page(view)) for path, view in _PAGES.items()),
        *(web.get(f"/{name}", console.file(name), allow_head=False) for name in _FILES),
        web.get("/login", console.login_form),
        web.post("/login", console.log_in),
        web.post("/logout", console.log_out),
    ]
    app.add_routes(routes)
    app.cleanup_ctx.append(console.running)


class _Console:
    def __init__(self, server: ServerState) -> None:
        self._server = server
        self._index = AuditIndex(server.settings.data_dir)
        self._doorway = login.Doorway()
        self._workers = ThreadPoolExecutor(16, "console")

    def page(self, view: Callable[[Visit], str]) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            return html_response(await self._visit(request, view))

        return handle

    def file(self, name: str) -> Handler:
        is_csv = name.endswith(".csv")
        headers = {
            "Content-Type": "text/csv; charset=utf-8" if is_csv else "application/jsonl",
            "Content-Disposition": f'attachment; filename="{name}"',
        }

        async def handle(request: web.Request) -> web.StreamResponse:
            lines = await self._visit(request, _FILES[name])
            response = web.StreamResponse(headers=HEADERS | headers)
            await response.prepare(request)
            # Without the mark a spreadsheet misreads UTF-8, and with it a script the first name.
            if is_csv and (request.query.get("bom") == "1" or login.is_browser(request)):
                await response.write(codecs.BOM_UTF8)
            while chunk := await self._in_worker(lambda: _next_chunk(lines)):
                await response.write(chunk)
            await response.write_eof()
            return response

        return handle

    async def login_form(self, request: web.Request) -> web.Response:
        require_own_site(request, self._server.settings)
        return login.form(request.query.get("next", ""))

    async def log_in(self, request: web.Request) -> web.Response:
        require_own_site(request, self._server.settings)
        try:
            fields = await request.post()
        except (ValueError, LookupError):
            raise web.HTTPBadRequest(text="This is not the login form.\n") from None
        user, password, destination = (str(fields.get(n, "")) for n in ("user", "password", "next"))
        caller = login.Caller(user, request.remote or "", password)

        def proven() -> Account:
            account = caller.account(self._server)  # first, lest it be one with a newer password
            with caller.logged_in(self._server):
                if account is None:
                    raise SqlError(Er.ACCESS_DENIED_ERROR, "The account has just changed")
                return account

        try:
            return self._doorway.admit(request, await self._in_worker(proven), destination)
        except SqlError as error:
            return login.form(destination, user, error.message)

    async def log_out(self, request: web.Request) -> web.Response:
        require_own_site(request, self._server.settings)
        return self._doorway.dismiss(request)

    async def running(self, _: web.Application) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(self._workers.shutdown, cancel_futures=True)

    async def _visit(self, request: web.Request, view: Callable[[Visit], T]) -> T:
        require_own_site(request, self._server.settings)
        caller = self._doorway.caller(request)

        def logged_in() -> T:
            with caller.logged_in(self._server) as execution:
                parameters = {**request.query, **request.match_info}
                visit = Visit(execution, self._index, request.path, parameters)
                try:
                    return view(visit)
                except BadRequest as refusal:
                    html = render("error.html", visit, message=str(refusal))
                    raise refusal.status(
                        text=html, content_type="text/html", headers=HEADERS
                    ) from None

        try:
            return await self._in_worker(logged_in)
        except SqlError as error:
            if error.code in login.REFUSED:
                raise self._doorway.refusal(request, error.message) from None
            if error.code is Er.SECURE_TRANSPORT_REQUIRED:
                raise web.HTTPForbidden(text=f"{error}\n") from None
            raise web.HTTPServiceUnavailable(text=f"{error}\n") from None
        except (OSError, duckdb.Error) as error:
            raise web.HTTPServiceUnavailable(text=f"Cannot read the audit log: {error}\n") from None

    async def _in_worker(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._workers, work)


def _next_chunk(lines: Iterator[str]) -> bytes:
    return "".join(itertools.islice(lines, 1000)).encode()
