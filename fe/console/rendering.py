"""What every page is given, and how it becomes HTML."""

from __future__ import annotations

import datetime as dt
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import jinja2
from aiohttp import web

from qe.audit.export import visible_lines
from qe.audit.index import AuditIndex
from qe.audit.review import Review
from qe.audit.selection import position
from qe.audit.tables import visible_records
from qe.base.statement_text import valid_unicode
from qe.security.authorization import authority_of
from qe.session.execution import Execution
from qe.version import VERSION

HEADERS = {
    # No script runs and nothing is fetched, whatever a page should come to hold.
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with none, a browser would post our forms from no origin
    "Cache-Control": "no-store",
}
_OUTCOMES = {"EOF": "Answered", "OK": "Done", "ERR": "Failed", "UNKNOWN": "Cut off"}


@dataclass(frozen=True, slots=True)
class Visit:
    execution: Execution
    index: AuditIndex
    path: str
    parameters: Mapping[str, str]

    def review(self) -> Review:
        """Of the records that SQL would show this user."""
        return self.index.review().through(lambda records: visible_records(self.execution, records))

    def get(self, name: str) -> str:
        return self.parameters.get(name, "").strip()

    def link(self, path: str = "", **changes: object) -> str:
        """This page with some parameters changed, and back at its start unless told otherwise."""
        parameters = {**self.parameters, "page": "", "before": "", "after": "", **changes}
        return url(path or self.path, **parameters)


class BadRequest(Exception):
    def __init__(self, message: str, status: type[web.HTTPError] = web.HTTPBadRequest) -> None:
        super().__init__(message)
        self.status = status


def url(path: str, /, **parameters: object) -> str:
    query = urlencode(
        {name: value for name, value in parameters.items() if value}, errors="replace"
    )
    return f"{path}?{query}" if query else path


def render(template: str, visit: Visit, **values: object) -> str:
    sees_all = authority_of(visit.execution).is_auditor
    return render_alone(template, visit=visit, sees_all=sees_all, **values)


def render_alone(template: str, **values: object) -> str:
    return _environment().get_template(template).render(**values)


def html_response(html: str, status: int = 200) -> web.Response:
    return web.Response(text=html, status=status, content_type="text/html", headers=HEADERS)


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "–"
    value, unit = (milliseconds, "ms") if milliseconds < 999.5 else (milliseconds / 1000, "s")
    return f"{value:.3g} {unit}" if value < 100 else f"{value:,.0f} {unit}"


def _clock(moment: dt.datetime) -> str:
    return moment.isoformat(" ", "seconds")


def _inert(value: object) -> object:
    """Applied to all that a template prints, before it is escaped."""
    return visible_lines(valid_unicode(value)) if type(value) is str else value


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fe.console"),
        autoescape=True,
        finalize=_inert,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "clock": _clock, "number": "{:,}".format}
    environment.globals |= {
        "url": url,
        "position": position,
        "outcomes": _OUTCOMES,
        "version": VERSION,
    }
    return environment
