"""Who a client says it is, and the exchange in which it proves that."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mysql_mimic import utils
from mysql_mimic.charset import CharacterSet
from mysql_mimic.packets import make_auth_more_data, make_auth_switch_request
from mysql_mimic.types import Capabilities

from protocol import charsets, errors, passwords
from protocol.channel import Channel
from protocol.framing import Payload
from protocol.handler import Credential
from protocol.passwords import CACHING_SHA2, NATIVE, PLUGINS
from protocol.worker import Worker

if TYPE_CHECKING:
    from protocol.keys import PasswordKey

NONCE_BYTES = 20

_SEND_PUBLIC_KEY = b"\x02"
_FAST_PATH_PASSED = b"\x03"
_SEND_PASSWORD = b"\x04"


@dataclass(frozen=True, slots=True)
class LoginRequest:
    user: str
    database: str
    collation: int
    plugin: str | None  # None from a client that cannot switch plugins
    proof: bytes


def parse_login(packet: bytes, capabilities: Capabilities) -> LoginRequest:
    body = Payload(packet)
    body.take(8)  # the capabilities, and the client's own packet limit
    collation = body.integer(1)
    body.take(23)
    user = body.terminated()
    if Capabilities.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA in capabilities:
        proof = body.counted()
    else:
        proof = body.take(body.integer(1))
    names_database = Capabilities.CLIENT_CONNECT_WITH_DB in capabilities and not body.at_end
    database = body.terminated() if names_database else b""
    return _request(user, database, collation, _plugin(body, capabilities), proof)


def parse_change_user(argument: bytes, capabilities: Capabilities, collation: int) -> LoginRequest:
    body = Payload(argument)
    user = body.terminated()
    proof = body.take(body.integer(1))
    database = body.terminated()
    if not body.at_end:
        collation = body.integer(2)
    return _request(user, database, collation, _plugin(body, capabilities), proof)


def _plugin(body: Payload, capabilities: Capabilities) -> str | None:
    if Capabilities.CLIENT_PLUGIN_AUTH not in capabilities:
        return None
    return body.rest().partition(b"\0")[0].decode("ascii", "replace")


def _request(
    user: bytes, database: bytes, collation: int, plugin: str | None, proof: bytes
) -> LoginRequest:
    charset = charsets.charset_of(collation) or "utf8mb4"
    names = charsets.decode_name(user, charset), charsets.decode_name(database, charset)
    return LoginRequest(*names, collation, plugin, proof)


class Challenge:
    """One attempt to prove a password, by either plugin."""

    def __init__(self, channel: Channel, worker: Worker, key_directory: Path) -> None:
        self._channel = channel
        self._worker = worker
        self._key_directory = key_directory
        self.password_offered = False

    async def run(self, request: LoginRequest, credential: Credential, nonce: bytes | None) -> bool:
        """`nonce` is the greeting's, if the request's proof answers it."""
        plugin, proof = _plugin_for(request, credential), request.proof
        if request.plugin is None:
            if plugin != NATIVE:
                raise errors.old_client()
        elif nonce is None or request.plugin != plugin or (plugin != CACHING_SHA2 and not proof):
            # A client that did not use the greeting's plugin may have held its proof back.
            nonce = utils.nonce(NONCE_BYTES)
            switch = make_auth_switch_request(CharacterSet.utf8mb4, plugin, nonce + b"\0")
            proof = await self._ask(switch)

        self.password_offered = proof not in (b"", b"\0")
        if not self.password_offered or not credential.verifier:
            return not self.password_offered and not credential.verifier
        assert nonce is not None  # the greeting's, or a new one
        matches = passwords.scramble_matches(credential, proof, nonce)
        if plugin == NATIVE:
            return matches
        if matches:
            await self._channel.write(make_auth_more_data(_FAST_PATH_PASSED))
            return True
        return await self._check_password(credential, nonce)

    async def _check_password(self, credential: Credential, nonce: bytes) -> bool:
        """The full path of caching_sha2_password: the password itself, under TLS or RSA."""
        answer = await self._ask(make_auth_more_data(_SEND_PASSWORD))
        password = answer if self._channel.tls else await self._decrypt(answer, nonce)
        if password is None:
            return False
        secret = password.removesuffix(b"\0")
        return await self._worker.run(lambda: passwords.password_matches(credential, secret))

    async def _decrypt(self, answer: bytes, nonce: bytes) -> bytes | None:
        key = await self._worker.run(lambda: _password_key(self._key_directory))
        if answer == _SEND_PUBLIC_KEY:
            answer = await self._ask(make_auth_more_data(key.public_pem))
        return await self._worker.run(lambda: key.decrypt(answer, nonce))

    async def _ask(self, packet: bytes) -> bytes:
        await self._channel.write(packet)
        return await self._channel.read()


def _plugin_for(request: LoginRequest, credential: Credential) -> str:
    """The account's plugin; but any that the client has can show that there is no password."""
    offered = request.plugin or NATIVE
    return offered if not credential.verifier and offered in PLUGINS else credential.plugin


@functools.cache
def _password_key(directory: Path) -> PasswordKey:
    from protocol.keys import PasswordKey  # cryptography is slow to import, and seldom needed

    return PasswordKey(directory)
