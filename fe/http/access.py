"""Who is asking on the HTTP port, and from which page."""

import base64
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web

from qe.base.statement_text import valid_unicode
from qe.settings import Settings


def require_own_site(request: web.Request, settings: Settings) -> None:
    """Keep other sites' pages from using a browser to reach us, as a passwordless root above all.

    Such a page shows in Origin or, if it has pointed its own domain at our address, in Host.
    """
    host = request.headers.get("Host", "").lower()
    if not _is_our_name(host, settings):
        text = (
            "This host name is not the server's. If it should be, add it to http_allowed_hosts.\n"
        )
        raise web.HTTPForbidden(text=text)
    origin = request.headers.get("Origin", f"http://{host}").lower()
    foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    followed_link = request.headers.get("Sec-Fetch-Dest") == "document"
    if origin not in (f"http://{host}", f"https://{host}") or (foreign and not followed_link):
        raise web.HTTPForbidden(text="Requests from other sites are refused.\n")


def basic_login(request: web.Request) -> tuple[str, str]:
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    try:
        decoded = base64.b64decode(encoded.strip(), validate=True)
    except ValueError:
        decoded = b""
    user, colon, password = decoded.decode(errors="surrogateescape").partition(":")
    if scheme.lower() != "basic" or not colon:
        raise unauthorized("Log in with your SQL account.")
    return user, password


def unauthorized(reason: str) -> web.HTTPUnauthorized:
    challenge = {"WWW-Authenticate": 'Basic realm="Portico", charset="UTF-8"'}
    return web.HTTPUnauthorized(headers=challenge, text=valid_unicode(reason) + "\n")


def _is_our_name(host: str, settings: Settings) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        listed = ("localhost", settings.host, *settings.http_allowed_hosts.split(","))
        if not name or name not in (each.strip().lower() for each in listed):
            ipaddress.ip_address(name)  # an address is no other site's name
    except ValueError:
        return False
    return True
