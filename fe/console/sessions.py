"""Browsers that have logged in. Sessions are held in memory, and end with the server."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass

from analysis.catalog.accounts import Account

SESSION_SECONDS = 12 * 3600
_SESSIONS_PER_ACCOUNT = 20


@dataclass(frozen=True, slots=True)
class BrowserSession:
    account: Account  # as it was at the login
    expires: float

    def holds_for(self, account: Account | None) -> bool:
        """Not for a new account of the name, nor once the password has changed."""
        return account is not None and _proof(account) == _proof(self.account)


def _proof(account: Account) -> object:
    return account.id, account.name, account.verifier


class Sessions:
    """Used on the event loop alone."""

    def __init__(self) -> None:
        self._by_token: dict[str, BrowserSession] = {}

    def open(self, account: Account) -> str:
        now = time.monotonic()
        live = {token: each for token, each in self._by_token.items() if each.expires > now}
        own = [token for token, each in live.items() if each.account.name == account.name]
        if len(own) >= _SESSIONS_PER_ACCOUNT:
            del live[own[0]]
        token = secrets.token_urlsafe()
        self._by_token = live | {token: BrowserSession(account, now + SESSION_SECONDS)}
        return token

    def find(self, token: str) -> BrowserSession | None:
        session = self._by_token.get(token)
        return session if session and session.expires > time.monotonic() else None

    def close(self, token: str) -> None:
        self._by_token.pop(token, None)
