"""The errors that the wire raises by itself, with MySQL's numbers and wording."""

from protocol.handler import WireError


def too_many_connections() -> WireError:
    return WireError(1040, "08004", "Too many connections")


def bad_handshake() -> WireError:
    return WireError(1043, "08S01", "Bad handshake")


def unknown_command() -> WireError:
    return WireError(1047, "08S01", "Unknown command")


def internal_error() -> WireError:
    return WireError(1105, "HY000", "Internal error; the server's log has the details")


def packet_too_large() -> WireError:
    return WireError(1153, "08S01", "Got a packet bigger than 'max_allowed_packet' bytes")


def packets_out_of_order() -> WireError:
    return WireError(1156, "08S01", "Got packets out of order")


def wrong_arguments(command: str) -> WireError:
    return WireError(1210, "HY000", f"Incorrect arguments to {command}")


def unknown_statement(number: int, command: str) -> WireError:
    message = f"Unknown prepared statement handler ({number}) given to {command}"
    return WireError(1243, "HY000", message)


def old_client() -> WireError:
    message = "Client does not support authentication protocol requested by server"
    return WireError(1251, "08004", f"{message}; consider upgrading MySQL client")


def too_many_placeholders() -> WireError:
    return WireError(1390, "HY000", "Prepared statement contains too many placeholders")


def no_open_cursor(number: int) -> WireError:
    return WireError(1421, "HY000", f"The statement ({number}) has no open cursor.")


def too_many_statements(limit: int) -> WireError:
    message = f"Can't create more than max_prepared_stmt_count statements (current value: {limit})"
    return WireError(1461, "42000", message)


def malformed_packet() -> WireError:
    return WireError(1835, "HY000", "Malformed communication packet.")
