"""Packets however they are cut, and flow control in both directions."""

import asyncio
import itertools
from unittest.mock import create_autospec

import pyarrow as pa
import pytest
from mysql_mimic.types import ColumnType

from protocol.channel import READ_AHEAD, WRITE_AHEAD, Channel
from protocol.framing import FULL_FRAME
from protocol.handler import Field
from tests.protocol.stand_in import OK, QUERY, Wire, error_number, framed, until

BLOB = [Field("b", ColumnType.BLOB, 0)]
ROW_BYTES, ROW_COUNT = 100_000, 300


@pytest.fixture
async def wire(tmp_path):
    async with Wire(tmp_path) as running:
        yield running


def open_channel():
    """A channel whose bytes the test delivers itself, as no socket can be told where to cut."""
    channel, transport = Channel(lambda _: None), create_autospec(asyncio.Transport, instance=True)
    channel.connection_made(transport)
    return channel, transport


class Producer:
    """Answers with many large rows, and counts those that the wire has asked for."""

    def __init__(self):
        self.made, self.error = 0, None

    def __call__(self, reply):
        try:
            reply.rows(BLOB, self._batches())
        except ConnectionError as error:
            self.error = error
            raise
        reply.end()

    def _batches(self):
        while self.made < ROW_COUNT:
            self.made += 1
            yield pa.record_batch([[b"%0*d" % (ROW_BYTES, self.made)]], names=["b"])

    async def stalled(self):
        """Returns once no row has been asked for in a while; too early can fail no test."""
        await until(lambda: self.made * ROW_BYTES > WRITE_AHEAD)
        seen = None
        while seen != self.made:
            seen = self.made
            await asyncio.sleep(0.1)


async def skip_columns(client):
    for _ in ("count", "definition", "end"):
        await client.receive()


async def test_packets_may_be_cut_at_any_two_places():
    payloads = [b"abc", b"", b"de"]
    stream = b"".join(framed(payload, n) for n, payload in enumerate(payloads))
    channel, _ = open_channel()

    async def read_all():
        return [await channel.read() for _ in payloads]

    for first, second in itertools.combinations_with_replacement(range(len(stream) + 1), 2):
        channel.framer.sequence = 0
        reading = asyncio.create_task(read_all())
        for piece in (stream[:first], stream[first:second], stream[second:]):
            await asyncio.sleep(0)
            channel.data_received(piece)
        assert await reading == payloads


async def test_a_client_that_sends_ahead_is_paused_until_it_is_read():
    channel, transport = open_channel()
    channel.data_received(framed(b"x"))
    transport.pause_reading.assert_not_called()
    channel.data_received(framed(bytes(READ_AHEAD), 1))
    transport.pause_reading.assert_called_once()
    transport.resume_reading.assert_not_called()
    assert await channel.read() == b"x"
    transport.resume_reading.assert_called_once()


@pytest.mark.parametrize("size", [FULL_FRAME - 1, FULL_FRAME, FULL_FRAME + 1, 2 * FULL_FRAME])
async def test_a_command_around_the_size_of_a_frame_arrives_whole(wire, size):
    client, query = await wire.logged_in(), b"<" + bytes(size - 3) + b">"
    client.send(QUERY + query)
    assert (await client.receive())[0] == OK
    assert client.handler.queries == [query]


@pytest.mark.parametrize("size", [FULL_FRAME - 4, FULL_FRAME + 1])
async def test_a_row_that_fills_a_frame_leaves_whole(wire, size):
    client, value = await wire.logged_in(), b"<" + bytes(size - 2) + b">"
    batch = pa.record_batch([[value]], names=["b"])
    await client.start_query(lambda reply: (reply.rows(BLOB, [batch]), reply.end()))
    await skip_columns(client)
    assert (await client.receive()).endswith(value)
    assert (await client.receive())[0] == 0xFE


async def test_a_command_over_the_limit_is_refused_unseen(wire):
    client = await wire.logged_in(max_packet_bytes=1024)
    client.send(QUERY + bytes(FULL_FRAME))
    assert error_number(await client.receive()) == 1153
    assert client.handler.queries == []


async def test_a_client_that_does_not_read_holds_the_producer_back(wire):
    client, producer = await wire.logged_in(), Producer()
    await client.start_query(producer)
    await producer.stalled()
    assert producer.made * ROW_BYTES < 4 * WRITE_AHEAD
    await skip_columns(client)
    for number in range(1, ROW_COUNT + 1):
        assert int((await client.receive())[-9:]) == number
        assert (producer.made - number) * ROW_BYTES < 4 * WRITE_AHEAD


async def test_a_client_that_stops_reading_is_dropped(wire):
    client, producer = await wire.logged_in(write_seconds=0), Producer()
    await client.start_query(producer)
    await until(client.handler.closed.is_set)
    assert isinstance(producer.error, ConnectionError)
    assert producer.made < ROW_COUNT
