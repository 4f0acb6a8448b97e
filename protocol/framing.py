"""Packets on a byte stream: a three-byte length, a sequence number and the payload."""

import struct

from protocol import errors

FULL_FRAME = 0xFFFFFF  # a frame of this size is continued by the next
HEADER = struct.Struct("<I")


class Framer:
    """Both directions of one connection, which share the sequence number."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.sequence = 0
        self.incoming = bytearray()
        self._outgoing = bytearray()
        self._frames: list[bytes] = []
        self._size = 0

    def take(self) -> bytes | None:
        """The next packet, if all of it has arrived.

        A packet over the limit is dropped frame by frame and refused at its end, because only
        then does the client stop writing and read the error.
        """
        incoming = self.incoming
        while len(incoming) >= 4:
            (header,) = HEADER.unpack_from(incoming)
            length = header & FULL_FRAME
            if header >> 24 != self.sequence:
                raise errors.packets_out_of_order()
            if len(incoming) < 4 + length:
                return None
            frame = bytes(incoming[4 : 4 + length])
            del incoming[: 4 + length]
            self.sequence = (self.sequence + 1) & 0xFF
            if length < FULL_FRAME and not self._size and length <= self.limit:
                return frame
            self._size += length
            if self._size <= self.limit:
                self._frames.append(frame)
            if length < FULL_FRAME:
                return self._joined_frames()
        return None

    def _joined_frames(self) -> bytes:
        frames, size = self._frames, self._size
        self._frames, self._size = [], 0
        if size > self.limit:
            raise errors.packet_too_large()
        return b"".join(frames)

    def put(self, payload: bytes) -> None:
        if len(payload) < FULL_FRAME:
            self._put_frame(payload)
            return
        view = memoryview(payload)
        for start in range(0, len(payload) + 1, FULL_FRAME):
            self._put_frame(view[start : start + FULL_FRAME])

    def _put_frame(self, frame: bytes | memoryview) -> None:
        self._outgoing += HEADER.pack(len(frame) | self.sequence << 24)
        self._outgoing += frame
        self.sequence = (self.sequence + 1) & 0xFF

    def skip(self, count: int) -> None:
        """Account for frames that were numbered and sent apart."""
        self.sequence = (self.sequence + count) & 0xFF

    @property
    def pending(self) -> int:
        return len(self._outgoing)

    def drain(self) -> bytearray:
        outgoing, self._outgoing = self._outgoing, bytearray()
        return outgoing


class Payload:
    """A read position in one packet. Reading past its end is an error, never a short value."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    @property
    def at_end(self) -> bool:
        return self._at >= len(self._data)

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise errors.malformed_packet()
        return self._data[start : self._at]

    def integer(self, size: int, *, signed: bool = False) -> int:
        return int.from_bytes(self.take(size), "little", signed=signed)

    def counted(self) -> bytes:
        """A string after its length, which takes one to nine bytes."""
        first = self.integer(1)
        width = {0xFC: 2, 0xFD: 3, 0xFE: 8}.get(first)
        return self.take(self.integer(width) if width else first)

    def terminated(self) -> bytes:
        end = self._data.find(0, self._at)
        if end < 0:
            raise errors.malformed_packet()
        return self.take(end + 1 - self._at)[:-1]

    def rest(self) -> bytes:
        return self.take(len(self._data) - self._at)
