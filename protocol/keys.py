"""The server's own keys: RSA for passwords without TLS, and a certificate if none is given."""

import datetime as dt
import functools
import ipaddress
import itertools
import os
import threading
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa

_OAEP = padding.OAEP(padding.MGF1(hashes.SHA1()), hashes.SHA1(), None)
_making_key = threading.Lock()


class PasswordKey:
    """The RSA pair with which caching_sha2_password sends a password over a plain socket."""

    def __init__(self, directory: Path) -> None:
        path = directory / "private_key.pem"
        with _making_key:
            if not path.exists():
                made = rsa.generate_private_key(65537, 2048)
                _write_private(directory / "public_key.pem", _public_pem(made))
                _write_private(path, _private_pem(made))
        key = serialization.load_pem_private_key(path.read_bytes(), None)
        if not isinstance(key, rsa.RSAPrivateKey):
            raise ValueError(f"{path} is not an RSA key")
        self._key = key
        self.public_pem = _public_pem(key)

    def decrypt(self, message: bytes, nonce: bytes) -> bytes | None:
        try:
            masked = self._key.decrypt(message, _OAEP)
        except ValueError:
            return None
        return bytes(a ^ b for a, b in zip(masked, itertools.cycle(nonce)))


@functools.cache
def password_key(directory: Path) -> PasswordKey:
    return PasswordKey(directory)


def self_signed_certificate(directory: Path) -> tuple[Path, Path]:
    """The paths of a certificate for this machine's loopback names and of its key, made once."""
    certificate_path, key_path = directory / "server-cert.pem", directory / "server-key.pem"
    if not certificate_path.exists():
        key = ec.generate_private_key(ec.SECP256R1())
        _write_private(key_path, _private_pem(key))
        _write_private(certificate_path, _certify(key).public_bytes(serialization.Encoding.PEM))
    return certificate_path, key_path


def _certify(key: ec.EllipticCurvePrivateKey) -> x509.Certificate:
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Portico")])
    addresses = [x509.IPAddress(ipaddress.ip_address(ip)) for ip in ("127.0.0.1", "::1")]
    now = dt.datetime.now(dt.UTC)
    return (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - dt.timedelta(days=1))
        .not_valid_after(now + dt.timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), *addresses]), False)
        .sign(key, hashes.SHA256())
    )


def _private_pem(key: rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _public_pem(key: rsa.RSAPrivateKey) -> bytes:
    return key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )


def _write_private(path: Path, content: bytes) -> None:
    """Whole or not at all, and readable by the owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
