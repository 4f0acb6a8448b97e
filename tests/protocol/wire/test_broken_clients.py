"""A client that leaves or sends nonsense harms no other."""

from tests.harness.packets import Cap, Com, Payload, frame, parse_text_row


def test_disconnect_in_mid_result_leaves_others_served(wire):
    client = wire.connect()
    tables = ", ".join(f"digits {alias}" for alias in "vwxyz")
    client.send(Com.QUERY, f"SELECT REPEAT('x', 200 + z.d) AS c FROM {tables}".encode())
    columns = client.read_columns(Payload(client.read()).varint())
    parse_text_row(client.read(), columns)
    client.sock.close()
    wire.expect_serving()


def test_garbage_and_half_packets_leave_others_served(wire):
    half = frame(bytes([Com.QUERY]) + b"SELECT 1 + 1", 0)[:10]
    for data in (b"GET / HTTP/1.0\r\n\r\n", frame(b"", 0), half[:2], half):
        wire.dial().write_raw(data)
        wire.connect().write_raw(data)
        leaver = wire.connect()
        leaver.write_raw(data)
        leaver.sock.close()
    wire.expect_serving()


def test_truncated_login_leaves_others_served(wire):
    for size in (2, 20, 34, 41):  # In the flags, the filler, the user name, the database name.
        client = wire.dial()
        client.write(client.login_packet(Cap.CLASSIC, wire.database)[:size])
        wire.expect_serving()
