"""The routes of the HTTP port."""

import socket

from aiohttp import web

from fe.console import app as console
from fe.http import monitoring, stream_load
from qe.server import ServerState


def build_app(server: ServerState) -> web.Application:
    app = web.Application()
    app.add_routes(monitoring.routes(server))
    app.add_routes(stream_load.routes(server))
    console.install(app, server)
    return app


async def start_http(server: ServerState, listening: socket.socket) -> web.AppRunner:
    grace = max(server.settings.shutdown_timeout, 0.1)  # aiohttp takes 0 for "no limit"
    runner = web.AppRunner(build_app(server), access_log=None, shutdown_timeout=grace)
    await runner.setup()
    await web.SockSite(runner, listening).start()
    return runner
