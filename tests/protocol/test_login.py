"""Both password plugins, with and without TLS."""

import socket
import ssl
import struct
import subprocess

import pymysql
import pytest
from pymysql._auth import scramble_native_password

from fe.testing import temporary_server
from protocol import passwords
from tests.harness.packets import (
    Cap,
    frame,
    prefixed,
)
from tests.harness.support import Client, program

PASSWORD = "a password that is longer than the nonce"
CLIENT_SSL = 1 << 11


@pytest.fixture(scope="module")
def secured():
    with temporary_server() as server:
        with Client(server) as root:
            for user in ("rsa", "tls", "cli"):
                root.run(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'")
            root.run(f"CREATE USER native IDENTIFIED WITH mysql_native_password BY '{PASSWORD}'")
        server.restart()  # which empties the cache of caching_sha2_password
        yield server


def tls_options(server):
    return {"ssl_ca": str(server.data_dir / "keys/server-cert.pem"), "ssl_verify_cert": True}


@pytest.mark.parametrize(
    ("user", "tls"), [("rsa", False), ("tls", True), ("native", False), ("native", True)]
)
def test_only_the_right_password_logs_in(secured, user, tls):
    options = tls_options(secured) if tls else {"ssl_disabled": True}
    for _ in ("by the full path", "by the cache"):
        for wrong in ("", "wrong", PASSWORD + "\0"):
            with pytest.raises(pymysql.OperationalError, match="1045"):
                Client(secured, user=user, password=wrong, **options)
        with Client(secured, user=user, password=PASSWORD, **options) as client:
            assert client.value("SELECT CURRENT_USER()") == f"{user}@%"


@pytest.mark.parametrize(("password", "outcome"), [(PASSWORD, 0x00), ("wrong", 0xFF)])
def test_a_client_without_plugins_changes_user_with_the_greetings_nonce(secured, password, outcome):
    def ask(client, payload, sequence):
        client.sendall(frame(payload, sequence))
        return client.recv(1024)[4]

    caps = Cap.PROTOCOL_41 | Cap.SECURE_CONNECTION
    with socket.create_connection(("127.0.0.1", secured.port), 30) as client:
        after_version = client.recv(1024)[5:].partition(b"\0")[2]
        nonce = after_version[4:12] + after_version[31:43]
        assert ask(client, struct.pack("<IIB23x", caps, 0, 45) + b"root\0\0", 1) == 0x00
        proof = prefixed(scramble_native_password(password.encode(), nonce))
        assert ask(client, b"\x11native\0" + proof + b"\0", 0) == outcome


def test_an_unknown_user_is_refused_like_a_wrong_password(secured):
    with pytest.raises(pymysql.OperationalError, match=r"1045.*using password: YES"):
        Client(secured, user="nobody", password="x", ssl_disabled=True)


@pytest.mark.parametrize("user", ["cli", "native"])
def test_the_command_line_client_reads_a_large_result_over_tls(secured, user):
    command = [
        program("mysql", "MariaDB"),
        "--no-defaults",
        "-h127.0.0.1",
        f"-P{secured.port}",
        f"-u{user}",
    ]
    command += [f"-p{PASSWORD}", f"--ssl-ca={tls_options(secured)['ssl_ca']}", "-N"]
    command += ["-e", "SELECT REPEAT('x', 5000000)"]
    assert subprocess.run(command, capture_output=True).stdout == b"x" * 5_000_000 + b"\n"


def test_the_tls_hello_may_come_with_the_request_for_tls(secured):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    context = ssl.create_default_context(cafile=tls_options(secured)["ssl_ca"])
    session = context.wrap_bio(incoming, outgoing, server_hostname="localhost")
    request = struct.pack("<IIB23x", Cap.CLASSIC | CLIENT_SSL, 0, 45)
    unsent = frame(request, 1)
    with socket.create_connection(("127.0.0.1", secured.port), 30) as client:
        client.recv(1024)
        while session.version() is None:
            try:
                session.do_handshake()
            except ssl.SSLWantReadError:
                client.sendall(unsent + outgoing.read())
                unsent, answer = b"", client.recv(65536)
                assert answer
                incoming.write(answer)


def test_tls_can_be_required_with_a_given_certificate(secured):
    keys = secured.data_dir / "keys"
    files = {
        "ssl_certificate": keys / "server-cert.pem",
        "ssl_private_key": keys / "server-key.pem",
    }
    with temporary_server(require_secure_transport=True, **files) as server:
        with pytest.raises(pymysql.OperationalError, match="3159"):
            Client(server, ssl_disabled=True)
        with Client(server, **tls_options(secured)) as client:
            assert client.value("SELECT 1") == 1


def test_a_stored_verifier_is_salted():
    first, second = passwords.make_credential("pw"), passwords.make_credential("pw")
    assert first != second
    assert passwords.password_matches(second, "pw")
    assert not passwords.password_matches(passwords.decoy_credential("u"), "")
