"""What is stored for a password, and how a client's proof is checked against it."""

import hashlib
import hmac
import secrets

from mysql_mimic.auth import NativePasswordAuthPlugin
from mysql_mimic.utils import xor

from protocol.handler import Credential

CACHING_SHA2 = "caching_sha2_password"
NATIVE = NativePasswordAuthPlugin.name
PLUGINS = (CACHING_SHA2, NATIVE)

_ROUNDS = 100_000
_DECOY_KEY = secrets.token_bytes(32)

# The cache of caching_sha2_password: a verifier's SHA256(SHA256(password)), which checks a
# scramble. It is quick to guess from, so it is never stored.
_fast_digests: dict[str, bytes] = {}


def make_credential(password: str, plugin: str = CACHING_SHA2) -> Credential:
    if plugin not in PLUGINS:
        raise ValueError(f"Unknown authentication plugin {plugin!r}")
    if not password:
        return Credential(plugin, "")
    secret = _as_bytes(password)
    if plugin == NATIVE:
        return Credential(plugin, _native_verifier(secret))
    verifier = _slow_verifier(secret, secrets.token_bytes(16), _ROUNDS)
    _fast_digests[verifier] = _fast_digest(secret)
    return Credential(plugin, verifier)


def decoy_credential(user: str) -> Credential:
    """For an unknown user: no password matches, and finding that out takes the usual steps."""
    noise = hmac.digest(_DECOY_KEY, _as_bytes(user), "sha512")
    return Credential(CACHING_SHA2, _format_verifier(_ROUNDS, noise[:16], noise[32:]))


def password_matches(credential: Credential, password: str | bytes) -> bool:
    """Check a password that came in the clear. Slow on purpose, until it has once been right."""
    secret = _as_bytes(password) if isinstance(password, str) else password
    verifier = credential.verifier
    if not verifier or not secret:
        return not verifier and not secret
    if credential.plugin == NATIVE:
        return hmac.compare_digest(_native_verifier(secret), verifier)
    if hmac.compare_digest(_fast_digests.get(verifier, b""), _fast_digest(secret)):
        return True
    _, rounds, salt, _ = verifier.split("$")
    if not hmac.compare_digest(_slow_verifier(secret, bytes.fromhex(salt), int(rounds)), verifier):
        return False
    _fast_digests[verifier] = _fast_digest(secret)
    return True


def scramble_matches(credential: Credential, scramble: bytes, nonce: bytes) -> bool:
    """Check the answer to caching_sha2_password's challenge. False may be a cache miss."""
    digest = _fast_digests.get(credential.verifier)
    if digest is None:
        return False
    password_hash = xor(scramble, hashlib.sha256(digest + nonce).digest())
    return hmac.compare_digest(hashlib.sha256(password_hash).digest(), digest)


def _as_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _native_verifier(secret: bytes) -> str:
    return "*" + hashlib.sha1(hashlib.sha1(secret).digest()).hexdigest().upper()


def _fast_digest(secret: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(secret).digest()).digest()


def _slow_verifier(secret: bytes, salt: bytes, rounds: int) -> str:
    # Hashed first, because HMAC pads its key with NULs and would take "a\0" for "a".
    key = hashlib.pbkdf2_hmac("sha256", hashlib.sha256(secret).digest(), salt, rounds)
    return _format_verifier(rounds, salt, key)


def _format_verifier(rounds: int, salt: bytes, key: bytes) -> str:
    return f"pbkdf2-sha256${rounds}${salt.hex()}${key.hex()}"
