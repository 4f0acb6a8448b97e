"""Starts the server, and stops it on a signal."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import gc
import os
import resource
import signal
import socket
import ssl
import sys
import threading
from collections.abc import Callable

from fe.errors import CommandError
from fe.http.app import start_http
from fe.logs import configure_logging
from protocol.keys import self_signed_certificate
from protocol.listener import Listener
from protocol.options import Options
from qe.base.errors import StartupError
from qe.server import ServerState
from qe.settings import MB, Settings
from qe.version import SERVER_VERSION, VERSION

_SPARE_SOCKETS = 32  # only a login tells whether a client may have the administrators' connection


def serve(settings: Settings, *, demo: bool = False) -> None:
    os.umask(0o077)  # data, logs and keys are the owner's alone
    sys.setswitchinterval(0.001)  # the loop gets its turn soon while a worker parses
    threading.stack_size(64 * MB)  # deeply nested SQL recurses; untouched pages cost nothing
    configure_logging(settings)
    with (
        _listen(settings.host, settings.query_port) as query_socket,
        _listen(settings.host, settings.http_port) as http_socket,
    ):
        settings = dataclasses.replace(
            settings,
            query_port=query_socket.getsockname()[1],
            http_port=http_socket.getsockname()[1],
        )
        with contextlib.closing(_open(settings)) as server:
            listener = Listener(server.handler, _wire_options(settings))
            if demo:
                from fe.demo import create_demo

                create_demo(server)
            gc.freeze()  # what has been imported stays, so the collector need not walk it
            gc.enable()
            with asyncio.Runner(loop_factory=_loop_factory()) as runner:
                runner.run(_run(server, listener, query_socket, http_socket))


async def _run(
    server: ServerState, listener: Listener, query_socket: socket.socket, http_socket: socket.socket
) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await listener.start(query_socket)
    http = await start_http(server, http_socket)
    _announce(server.settings)
    await stopping.wait()
    await asyncio.gather(listener.stop(server.settings.shutdown_timeout), http.cleanup())


def _announce(settings: Settings) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
    url_host = f"[{host}]" if ":" in host else host
    print(
        f"Portico {VERSION} is ready, with its data in {settings.data_dir.resolve()}\n"
        f"  SQL:  mysql -h{host} -P{settings.query_port} -uroot\n"
        f"  HTTP: http://{url_host}:{settings.http_port}",
        flush=True,
    )


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        listening = socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
    except UnicodeError as error:
        raise CommandError(f"cannot listen on {host}: it is not a host name") from error
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise CommandError(f"cannot listen on {host}:{port}: {cause}") from error
    # Accepted sockets inherit both.
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    listening.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    return listening


def _open(settings: Settings) -> ServerState:
    _allow_open_files(2 * settings.qe_max_connection + 256)
    try:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        return ServerState(settings)
    except StartupError as error:
        raise CommandError(str(error)) from error
    except OSError as error:
        path = error.filename or settings.data_dir
        raise CommandError(f"cannot use {path} for data: {error.strerror}") from error


def _allow_open_files(wanted: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (min(wanted, hard) if hard >= 0 else wanted, hard)
        )


def _wire_options(settings: Settings) -> Options:
    return Options(
        server_version=SERVER_VERSION,
        key_directory=settings.data_dir / "keys",
        spool_directory=settings.data_dir,
        max_connections=settings.qe_max_connection + _SPARE_SOCKETS,
        max_prepared_statements=settings.max_prepared_stmt_count,
        login_seconds=settings.connect_timeout,
        tls=_tls_context(settings) if settings.enable_ssl else None,
    )


def _tls_context(settings: Settings) -> ssl.SSLContext:
    certificate, key = settings.ssl_certificate, settings.ssl_private_key
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION
    try:
        if certificate is None:
            certificate, key = self_signed_certificate(settings.data_dir / "keys")
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        mismatch = "they are not a PEM certificate and its unencrypted key"
        cause = mismatch if isinstance(error, ssl.SSLError) else error.strerror
        raise CommandError(f"cannot use {certificate} and {key} for TLS: {cause}") from error
    return context


def _loop_factory() -> Callable[[], asyncio.AbstractEventLoop]:
    try:
        import uvloop
    except ImportError:
        return asyncio.new_event_loop
    return uvloop.new_event_loop
