"""TLS begun in mid-stream, over memory buffers.

A client may send its first TLS bytes right behind the request for TLS. They have then been read
already, and asyncio's own `start_tls` cannot be given them.
"""

import contextlib
import ssl


class TlsLayer:
    def __init__(self, context: ssl.SSLContext) -> None:
        self._received = ssl.MemoryBIO()
        self._to_send = ssl.MemoryBIO()
        self._session = context.wrap_bio(self._received, self._to_send, server_side=True)

    @property
    def version(self) -> str:
        return self._session.version() or ""

    @property
    def cipher(self) -> str:
        cipher = self._session.cipher()
        return cipher[0] if cipher else ""

    def decrypt(self, data: bytes) -> bytes:
        """Also advances the handshake, whose answers `pending` then has."""
        self._received.write(data)
        parts = []
        with contextlib.suppress(ssl.SSLWantReadError):
            while part := self._session.read(1 << 16):
                parts.append(part)
        return b"".join(parts)

    def encrypt(self, data: bytes | bytearray | memoryview) -> bytes:
        self._session.write(data)
        return self.pending()

    def pending(self) -> bytes:
        return self._to_send.read()
