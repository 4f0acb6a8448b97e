"""How a client proves its password: mysql-mimic's identity provider, and a plugin for each way."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path

from mysql_mimic import utils
from mysql_mimic.auth import (
    AuthInfo,
    AuthPlugin,
    AuthState,
    Forbidden,
    IdentityProvider,
    NativePasswordAuthPlugin,
    Success,
    User,
)
from mysql_mimic.charset import CharacterSet
from mysql_mimic.packets import make_auth_more_data, make_auth_switch_request

from protocol import errors, keys, passwords
from protocol.channel import Channel
from protocol.handler import Credential, Handler
from protocol.login import LoginRequest
from protocol.passwords import CACHING_SHA2, NATIVE
from protocol.worker import Worker

NONCE_BYTES = 20

_SEND_PUBLIC_KEY = b"\x02"
_FAST_PATH_PASSED = b"\x03"
_SEND_PASSWORD = b"\x04"


class Accounts(IdentityProvider):
    """The server's accounts, as one connection's address sees them."""

    def __init__(self, handler: Handler, channel: Channel, worker: Worker, keys: Path) -> None:
        self._handler = handler
        self._plugins = CachingSha2Plugin(channel, worker, keys), NativePasswordAuthPlugin()

    def get_plugins(self) -> Sequence[AuthPlugin]:
        return self._plugins

    async def get_user(self, username: str) -> User:
        credential = self._handler.credential(username)
        # MySQL writes a star before a native verifier, and mysql-mimic does not.
        return User(username, credential.verifier.removeprefix("*"), credential.plugin)


class CachingSha2Plugin(AuthPlugin):
    """A scramble if the password is in the cache; else the password itself, under TLS or RSA."""

    name = client_plugin_name = CACHING_SHA2

    def __init__(self, channel: Channel, worker: Worker, key_directory: Path) -> None:
        self._channel = channel
        self._worker = worker
        self._key_directory = key_directory

    async def auth(self, auth_info: AuthInfo | None = None) -> AuthState:
        if auth_info and auth_info.handshake_auth_data:
            nonce = auth_info.handshake_auth_data
        else:
            nonce = utils.nonce(NONCE_BYTES)
            auth_info = yield nonce + b"\0"
        credential = Credential(self.name, auth_info.user.auth_string or "")
        if proven := passwords.scramble_matches(credential, auth_info.data, nonce):
            self._channel.write(make_auth_more_data(_FAST_PATH_PASSED))  # it gets no answer
        else:
            answer = (yield _SEND_PASSWORD).data
            if not self._channel.tls:
                key = await self._worker.run(lambda: keys.password_key(self._key_directory))
                sealed = (yield key.public_pem).data if answer == _SEND_PUBLIC_KEY else answer
                answer = await self._worker.run(lambda: key.decrypt(sealed, nonce) or b"")
            secret = answer.removesuffix(b"\0")
            proven = await self._worker.run(lambda: passwords.password_matches(credential, secret))
        yield Success(auth_info.username) if proven else Forbidden()


class Challenge:
    """One attempt, which carries packets between the client and the account's plugin.

    It stands in for mysql-mimic's `authenticate`, which goes on serving after a refusal.
    """

    def __init__(self, channel: Channel, accounts: Accounts) -> None:
        self._channel = channel
        self._accounts = accounts
        self.password_offered = False

    async def run(self, name: str, request: LoginRequest, nonce: bytes | None) -> bool:
        """`nonce` is the greeting's, if the request's proof answers it."""
        user = await self._accounts.get_user(name)
        plugin, proof = self._plugin_for(request, user), request.proof
        if request.plugin is None:
            if plugin.name != NATIVE:
                raise errors.old_client()
        elif (
            nonce is None or request.plugin != plugin.name or (plugin.name == NATIVE and not proof)
        ):
            # A client that did not use the greeting's plugin may have held its proof back.
            nonce = utils.nonce(NONCE_BYTES)
            switch = make_auth_switch_request(CharacterSet.utf8mb4, plugin.name, nonce + b"\0")
            proof = await self._ask(switch)

        self.password_offered = proof not in (b"", b"\0")
        if not self.password_offered or not user.auth_string:
            return not self.password_offered and not user.auth_string
        info = AuthInfo(name, proof, user, {}, plugin.name, nonce, plugin.name)
        decision, exchange = await plugin.start(info)
        async with contextlib.aclosing(exchange):
            while isinstance(decision, bytes):
                answer = await self._ask(make_auth_more_data(decision))
                decision = await exchange.asend(info.copy(answer))
        return isinstance(decision, Success)

    def _plugin_for(self, request: LoginRequest, user: User) -> AuthPlugin:
        """The account's plugin; but any that the client has can show that there is no password."""
        accounts = self._accounts
        offered = None if user.auth_string else accounts.get_plugin(request.plugin or NATIVE)
        own = accounts.get_plugin(user.auth_plugin or "") or accounts.get_default_plugin()
        return offered or own

    async def _ask(self, packet: bytes) -> bytes:
        self._channel.write(packet)
        return await self._channel.read()
