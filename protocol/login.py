"""Who a client says it is.

mysql-mimic's own parsers never return from a login that is cut short, so these are ours.
"""

from dataclasses import dataclass

from mysql_mimic.types import Capabilities

from protocol.framing import Payload


@dataclass(frozen=True, slots=True)
class LoginRequest:
    user: bytes  # like the database, in the character set of the collation
    database: bytes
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
    return LoginRequest(user, database, collation, _plugin(body, capabilities), proof)


def parse_change_user(argument: bytes, capabilities: Capabilities, collation: int) -> LoginRequest:
    body = Payload(argument)
    user = body.terminated()
    proof = body.take(body.integer(1))
    database = body.terminated()
    if not body.at_end:
        collation = body.integer(2)
    return LoginRequest(user, database, collation, _plugin(body, capabilities), proof)


def _plugin(body: Payload, capabilities: Capabilities) -> str | None:
    if Capabilities.CLIENT_PLUGIN_AUTH not in capabilities:
        return None
    return body.rest().partition(b"\0")[0].decode("ascii", "replace")
