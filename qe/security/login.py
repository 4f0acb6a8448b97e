"""Deciding a login. The wire checks the password against the credential that it gets here."""

from __future__ import annotations

import time
from dataclasses import replace

from analysis.base.errors import Er, SqlError
from analysis.catalog.accounts import ROOT, Account, Grant, quoted
from analysis.catalog.privileges import Privilege
from analysis.catalog.snapshot import Edit, Snapshot
from protocol.handler import Credential, Peer
from protocol.passwords import decoy_credential, make_credential
from qe.base.errors import StartupError
from qe.security.hosts import host_matches, is_loopback, specificity
from qe.security.throttle import Throttle
from qe.settings import Settings
from qe.storage.session import Session
from qe.storage.store import Store


def bootstrap(store: Store, settings: Settings) -> None:
    """Make root on the first start, and refuse to expose a root that has no password."""
    stored = store.snapshot.get(Account, *ROOT)
    root = stored or Account(*ROOT, grants=(Grant((), tuple(Privilege)),), id=store.new_id())
    if settings.initial_root_password and not root.verifier:
        credential = make_credential(settings.initial_root_password, root.plugin)
        root = replace(root, verifier=credential.verifier)
    if not root.verifier and not is_loopback(settings.host):
        raise StartupError(
            f"root has no password, so Portico will not listen on '{settings.host}': "
            "set PORTICO_INITIAL_ROOT_PASSWORD, or start on 127.0.0.1 and use SET PASSWORD"
        )
    if root != stored:
        Session(store).define([Edit(stored, root)])


def matching_account(snapshot: Snapshot, user: str, ip: str) -> Account | None:
    candidates = (
        account
        for account in snapshot.all(Account)
        if account.user == user and not account.is_role and host_matches(account.host, ip)
    )
    return max(candidates, key=lambda account: specificity(account.host), default=None)


def credential_of(account: Account) -> Credential:
    return Credential(account.plugin, account.verifier)


def credential_for(snapshot: Snapshot, user: str, ip: str) -> Credential:
    account = matching_account(snapshot, user, ip)
    return decoy_credential(user) if account is None else credential_of(account)


def admit(
    snapshot: Snapshot,
    settings: Settings,
    throttle: Throttle,
    user: str,
    peer: Peer,
    proven: bool,
    password: bool,
) -> Account:
    """Give the account or raise. `password` says whether one was offered."""
    account = matching_account(snapshot, user, peer.ip)
    admitted = account if account and proven and _reachable(account, peer) else None
    time.sleep(throttle.delay(user, peer.ip, failed=admitted is None))
    if settings.require_secure_transport and _is_unencrypted(peer):
        message = "Connections using insecure transport are prohibited by the setting"
        raise SqlError(Er.SECURE_TRANSPORT_REQUIRED, f"{message} require_secure_transport")
    denied = f"Access denied for user {client_name(user, peer.ip)}"
    if admitted is None:
        offered = "YES" if password else "NO"
        raise SqlError(Er.ACCESS_DENIED_ERROR, f"{denied} (using password: {offered})")
    if admitted.locked:
        raise SqlError(Er.ACCOUNT_HAS_BEEN_LOCKED, f"{denied}. Account is locked.")
    return admitted


def client_name(user: str, ip: str) -> str:
    return quoted((user, "localhost" if is_loopback(ip) else ip))


def _is_unencrypted(peer: Peer) -> bool:
    """The server's own connections have no port. HTTP has no TLS, so only loopback is spared."""
    return not peer.tls_version and (peer.port != 0 or not is_loopback(peer.ip))


def _reachable(account: Account, peer: Peer) -> bool:
    if account.requires_tls and _is_unencrypted(peer):
        return False
    return account.name != ROOT or bool(account.verifier) or is_loopback(peer.ip)
