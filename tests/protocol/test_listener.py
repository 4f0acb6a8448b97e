"""Logins, time-outs, kills and shutdown, with a stand-in for the server."""

import asyncio
import threading

import pytest
import structlog
from mysql_mimic.constants import KillKind

from tests.protocol.stand_in import (
    OK,
    PATIENCE,
    PING,
    QUERY,
    Wire,
    error_number,
    login_packet,
    until,
)


@pytest.fixture
async def wire(tmp_path):
    async with Wire(tmp_path) as running:
        yield running


async def test_nothing_is_served_after_a_refused_login(wire):
    client = await wire.greeted()
    client.send(login_packet(b"nobody"), 1)
    client.send(QUERY + b"sent without waiting")
    assert error_number(await client.receive()) == 1045
    assert await client.is_dropped()
    await until(client.handler.closed.is_set)
    assert client.handler.queries == []


async def test_a_login_cut_short_anywhere_is_a_bad_handshake(wire):
    for size in range(4, len(login_packet())):
        client = await wire.greeted()
        client.send(login_packet()[:size], 1)
        assert error_number(await client.receive()) == 1043
        await until(client.handler.closed.is_set)


async def test_a_connection_over_the_limit_is_refused(tmp_path):
    async with Wire(tmp_path, max_connections=1) as wire:
        await wire.logged_in()
        assert error_number(await (await wire.connect()).receive()) == 1040
        assert len(wire.handlers) == 1


async def test_a_client_that_does_not_log_in_is_dropped(tmp_path):
    async with Wire(tmp_path, login_seconds=0) as wire:
        assert await (await wire.greeted()).is_dropped()


async def test_an_idle_client_is_dropped_but_not_one_that_waits_for_its_answer(wire):
    busy, released = await wire.greeted(), threading.Event()
    busy.handler.idle_seconds = 0
    busy.handler.answer = lambda reply: (released.wait(PATIENCE), reply.ok())
    busy.send(login_packet(), 1)
    busy.send(QUERY)  # ahead of the answer, so that it is never idle
    assert (await busy.receive())[0] == OK
    idle = await wire.logged_in(idle_seconds=0)
    assert await idle.is_dropped()
    released.set()
    assert (await busy.receive())[0] == OK


async def test_killing_a_query_leaves_its_connection(wire):
    victim, other = await wire.logged_in(), await wire.logged_in()
    for client in (victim, other):
        await client.start_query(client.handler.answer_when_interrupted)
    await wire.listener.control.kill(victim.handler.peer.connection_id, KillKind.QUERY)
    assert error_number(await victim.receive()) == 1317
    victim.send(PING)
    assert (await victim.receive())[0] == OK
    assert not other.handler.interrupted.is_set()


async def test_one_connection_kills_another_from_its_worker(wire):
    victim, killer = await wire.logged_in(), await wire.logged_in()
    await victim.start_query(victim.handler.answer_when_interrupted)
    await killer.start_query(lambda reply: (victim.handler.peer.disconnect(), reply.ok()))
    assert (await killer.receive())[0] == OK
    assert await victim.is_dropped()
    await until(victim.handler.closed.is_set)
    assert victim.handler.interrupted.is_set()


async def test_a_client_that_leaves_has_its_query_interrupted(wire):
    client = await wire.logged_in()
    await client.start_query(client.handler.answer_when_interrupted)
    client.writer.close()
    await until(client.handler.closed.is_set)
    assert client.handler.interrupted.is_set()


async def test_stopping_closes_the_idle_and_lets_a_command_finish(wire):
    idle, busy, released = await wire.logged_in(), await wire.logged_in(), threading.Event()
    await busy.start_query(lambda reply: (released.wait(PATIENCE), reply.ok()))
    stopping = asyncio.create_task(wire.listener.stop(PATIENCE))
    assert await idle.is_dropped()
    assert not stopping.done()
    released.set()
    assert (await busy.receive())[0] == OK
    assert await busy.is_dropped()
    await stopping
    assert busy.handler.closed.is_set()
    assert not busy.handler.interrupted.is_set()


async def test_stopping_interrupts_what_outlasts_the_grace(wire):
    client = await wire.logged_in()
    await client.start_query(client.handler.answer_when_interrupted)
    await wire.listener.stop(0)
    assert client.handler.interrupted.is_set()
    assert client.handler.closed.is_set()


async def test_each_worker_logs_under_its_own_connection_and_user(wire):
    clients = [await wire.greeted(), await wire.greeted()]
    for client, user in zip(clients, (b"ann", b"bob"), strict=True):
        client.send(login_packet(user), 1)
        await client.receive()
    bound = []
    for client in clients:
        await client.start_query(
            lambda reply: (bound.append(structlog.contextvars.get_contextvars()), reply.ok())
        )
        await client.receive()
    assert bound == [{"connection_id": 1, "user": "ann"}, {"connection_id": 2, "user": "bob"}]


async def test_a_handler_that_fails_costs_only_its_own_connection(wire):
    failing, other = await wire.logged_in(), await wire.logged_in()
    with structlog.testing.capture_logs() as logged:
        await failing.start_query(lambda reply: 1 / 0)
        assert error_number(await failing.receive()) == 1105
    assert [line["event"] for line in logged] == ["connection failed"]
    assert await failing.is_dropped()
    other.send(PING)
    assert (await other.receive())[0] == OK
