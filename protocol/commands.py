"""The commands of a logged-in client, as blocking code."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

from mysql_mimic.types import ColumnDefinition, ColumnType
from mysql_mimic.types import Commands as Com

from protocol import errors, packets
from protocol.channel import Channel
from protocol.cursor import CursorReply
from protocol.framing import Payload
from protocol.handler import Field, Handler, Peer, WireError
from protocol.options import Options
from protocol.prepared import OpenStatements
from protocol.reply import ChannelReply

_READ_ONLY_CURSOR = 0x01
_PLACEHOLDER = Field("?", ColumnType.VAR_STRING, 0, flags=ColumnDefinition.BINARY_FLAG)


class Commands:
    def __init__(
        self, channel: Channel, handler: Handler, peer: Peer, options: Options, deprecate_eof: bool
    ) -> None:
        self._handler = handler
        self._peer = peer
        self._options = options
        self._reply = ChannelReply(channel, handler, deprecate_eof)
        self._binary_reply = ChannelReply(channel, handler, deprecate_eof, binary=True)
        self.statements = OpenStatements(options.max_prepared_statements)

    def run(self, packet: bytes) -> None:
        try:
            command = _COMMANDS.get(packet[0]) if packet else None
            if command is None:
                raise errors.unknown_command()
            command(self, packet[1:])
        except WireError as error:
            self._reply.error(error.number, error.sqlstate, error.message)

    def query(self, argument: bytes) -> None:
        self._handler.handle_query(argument, self._reply)

    def ping(self, _: bytes) -> None:
        self._reply.ok()

    def init_db(self, argument: bytes) -> None:
        self._handler.handle_init_db(self._text(argument), self._reply)

    def kill(self, argument: bytes) -> None:
        self._handler.handle_kill(Payload(argument).integer(4), self._reply)

    def statistics(self, _: bytes) -> None:
        self._reply.packet(self._handler.handle_statistics().encode())

    def field_list(self, argument: bytes) -> None:
        table, _, wildcard = argument.partition(b"\0")
        for field in self._handler.handle_field_list(self._text(table), self._text(wildcard)):
            self._reply.packet(packets.listed_column(field, self._handler.results_charset))
        self._reply.end()

    def set_option(self, argument: bytes) -> None:
        option = Payload(argument).integer(2)
        if option > 1:
            raise errors.unknown_command()
        self._peer.multi_statements = option == 0
        self._reply.end()

    def reset_connection(self, _: bytes) -> None:
        self.statements.close()
        self._handler.handle_reset()
        self._reply.ok()

    def prepare(self, argument: bytes) -> None:
        prepared = self._handler.handle_prepare(argument)
        number = self.statements.add(prepared).number
        fields, parameter_count = prepared.fields, prepared.parameter_count
        self._reply.packet(packets.prepare_ok(number, len(fields), parameter_count))
        self._describe([_PLACEHOLDER] * parameter_count)
        self._describe(fields)

    def send_long_data(self, argument: bytes) -> None:
        body = Payload(argument)
        with contextlib.suppress(WireError):  # the client reads no answer
            statement = self.statements.find(body.integer(4), "mysqld_stmt_send_long_data")
            statement.add_long_data(body.integer(2), body.rest(), self._handler.max_packet_bytes)

    def execute(self, argument: bytes) -> None:
        body = Payload(argument)
        statement = self.statements.find(body.integer(4), "mysqld_stmt_execute")
        wants_cursor = body.integer(1) & _READ_ONLY_CURSOR
        body.take(4)  # the iteration count, always 1
        parameters = statement.read_parameters(body, self._handler.client_charset)
        if wants_cursor:
            reply = CursorReply(self._reply, self._options.spool_directory)
            self._handler.handle_execute(statement.prepared, parameters, reply)
            statement.cursor = reply.cursor
        else:
            self._handler.handle_execute(statement.prepared, parameters, self._binary_reply)

    def fetch(self, argument: bytes) -> None:
        body = Payload(argument)
        statement = self.statements.find(body.integer(4), "mysqld_stmt_fetch")
        wanted = body.integer(4)
        if statement.cursor is None:
            raise errors.no_open_cursor(statement.number)
        for row in statement.cursor.fetch(wanted):
            self._reply.packet(row)
            wanted -= 1
        # As in MySQL, only a fetch that comes up short is the last.
        self._reply.end_page(last=wanted > 0)
        if wanted:
            statement.close_cursor()

    def reset_statement(self, argument: bytes) -> None:
        self.statements.find(Payload(argument).integer(4), "mysqld_stmt_reset").reset()
        self._reply.ok()

    def close_statement(self, argument: bytes) -> None:
        with contextlib.suppress(WireError):  # the client reads no answer
            self.statements.remove(Payload(argument).integer(4))

    def _describe(self, fields: Sequence[Field]) -> None:
        for field in fields:
            self._reply.packet(packets.column_definition(field, self._handler.results_charset))
        if fields:
            self._reply.end_columns()

    def _text(self, data: bytes) -> str:
        return self._handler.client_charset.decode_name(data)


_COMMANDS: dict[int, Callable[[Commands, bytes], None]] = {
    Com.COM_QUERY: Commands.query,
    Com.COM_PING: Commands.ping,
    Com.COM_INIT_DB: Commands.init_db,
    Com.COM_PROCESS_KILL: Commands.kill,
    Com.COM_STATISTICS: Commands.statistics,
    Com.COM_FIELD_LIST: Commands.field_list,
    Com.COM_SET_OPTION: Commands.set_option,
    Com.COM_RESET_CONNECTION: Commands.reset_connection,
    Com.COM_STMT_PREPARE: Commands.prepare,
    Com.COM_STMT_SEND_LONG_DATA: Commands.send_long_data,
    Com.COM_STMT_EXECUTE: Commands.execute,
    Com.COM_STMT_FETCH: Commands.fetch,
    Com.COM_STMT_RESET: Commands.reset_statement,
    Com.COM_STMT_CLOSE: Commands.close_statement,
}
