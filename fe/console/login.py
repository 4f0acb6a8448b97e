"""Who a request is from: a browser by its session's cookie, a script by HTTP Basic."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from aiohttp import web

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import Account
from fe.console.rendering import html_response, render_alone, url
from fe.console.sessions import SESSION_SECONDS, BrowserSession, Sessions
from fe.http.access import basic_login, unauthorized
from qe.security.login import matching_account
from qe.server import ServerState
from qe.session.execution import Execution

REFUSED = {Er.ACCESS_DENIED_ERROR, Er.ACCOUNT_HAS_BEEN_LOCKED}
_OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")


@dataclass(frozen=True, slots=True)
class Caller:
    user: str
    ip: str
    password: str | None = field(default=None, repr=False)
    session: BrowserSession | None = None  # in place of a password

    @contextmanager
    def logged_in(self, server: ServerState) -> Iterator[Execution]:
        """Each request logs in anew, so a lock or a revoked grant holds at once."""
        if self.session and not self.session.holds_for(self.account(server)):
            raise SqlError(Er.ACCESS_DENIED_ERROR, "The session has ended")
        with server.internal_connection(self.user, self.password, self.ip) as client:
            yield client.execution()

    def account(self, server: ServerState) -> Account | None:
        return matching_account(server.services.store.snapshot, self.user, self.ip)


class Doorway:
    def __init__(self) -> None:
        self._sessions = Sessions()

    def caller(self, request: web.Request) -> Caller:
        ip = request.remote or ""
        if session := self._sessions.find(_token(request)):
            return Caller(session.account.user, ip, session=session)
        if is_browser(request) and "Authorization" not in request.headers:
            raise self.refusal(request, "")
        user, password = basic_login(request)
        return Caller(user, ip, password)

    def refusal(self, request: web.Request, reason: str) -> web.HTTPException:
        """A browser is sent to the form, as it would never forget an answer to a challenge."""
        self._sessions.close(_token(request))
        if is_browser(request):
            return web.HTTPSeeOther(url("/login", next=request.raw_path))
        return unauthorized(reason)

    def admit(self, request: web.Request, account: Account, destination: str) -> web.Response:
        self._sessions.close(_token(request))
        response = _redirect(destination if _OWN_ADDRESS.fullmatch(destination) else "/")
        response.set_cookie(
            _cookie(request),
            self._sessions.open(account),
            max_age=SESSION_SECONDS,
            httponly=True,
            samesite="Lax",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )
        return response

    def dismiss(self, request: web.Request) -> web.Response:
        self._sessions.close(_token(request))
        response = _redirect("/login")
        response.del_cookie(_cookie(request))
        return response


def form(destination: str, user: str = "", fault: str = "") -> web.Response:
    html = render_alone("login.html", destination=destination, user=user, fault=fault)
    return html_response(html, 403 if fault else 200)


def _redirect(address: str) -> web.Response:
    return web.Response(status=303, headers={"Location": address})


def is_browser(request: web.Request) -> bool:
    """Java's HTTP client accepts HTML too, and sends its password only when it is challenged."""
    headers = request.headers
    return "text/html" in headers.get("Accept", "") and "Mozilla/" in headers.get("User-Agent", "")


def _cookie(request: web.Request) -> str:
    """Cookies know no ports, and one host may run several servers."""
    port = re.search(r":([0-9]+)$", request.host)
    return f"portico_{port[1]}" if port else "portico"


def _token(request: web.Request) -> str:
    return request.cookies.get(_cookie(request), "")
