"""A connection's prepared statements, with what the protocol keeps between their executions."""

from __future__ import annotations

import itertools
import struct

from protocol import errors
from protocol.charsets import Charset
from protocol.cursor import Cursor
from protocol.framing import Payload
from protocol.handler import Parameter, Prepared, WireError
from protocol.parameters import read_parameter, string_parameter


class OpenStatement:
    def __init__(self, number: int, prepared: Prepared) -> None:
        self.number = number
        self.prepared = prepared
        self.cursor: Cursor | None = None
        self._types: tuple[int, ...] = ()  # a client sends them only when they change
        self._long_data: dict[int, bytearray] = {}
        self._long_data_error: WireError | None = None

    def add_long_data(self, index: int, data: bytes, limit: int) -> None:
        """The command has no answer, so a fault waits for the next execution."""
        if index >= self.prepared.parameter_count:
            self._long_data_error = errors.wrong_arguments("mysqld_stmt_send_long_data")
        elif sum(map(len, self._long_data.values())) + len(data) > limit:
            self._long_data_error = errors.packet_too_large()
        else:
            self._long_data.setdefault(index, bytearray()).extend(data)

    def read_parameters(self, body: Payload, charset: Charset) -> list[Parameter]:
        """Also uses up the long data, and closes the last execution's cursor."""
        long_data, error = self._long_data, self._long_data_error
        self.reset()
        if error:
            raise error
        count = self.prepared.parameter_count
        if not count:
            return []
        nulls = body.take((count + 7) // 8)
        if body.integer(1):
            self._types = struct.unpack(f"<{count}H", body.take(2 * count))
        if not self._types:
            raise errors.wrong_arguments("mysqld_stmt_execute")

        def value(index: int, type_code: int) -> Parameter:
            if index in long_data:
                return string_parameter(bytes(long_data[index]), type_code, charset)
            if nulls[index // 8] >> index % 8 & 1:
                return None
            return read_parameter(body, type_code, charset)

        return list(itertools.starmap(value, enumerate(self._types)))

    def reset(self) -> None:
        self._long_data, self._long_data_error = {}, None
        self.close_cursor()

    def close_cursor(self) -> None:
        if self.cursor:
            self.cursor.close()
            self.cursor = None


class OpenStatements:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._numbers = itertools.count(1)
        self._by_number: dict[int, OpenStatement] = {}

    def add(self, prepared: Prepared) -> OpenStatement:
        if len(self._by_number) >= self._limit:
            raise errors.too_many_statements(self._limit)
        if max(prepared.parameter_count, len(prepared.fields)) > 0xFFFF:
            raise errors.too_many_placeholders()
        statement = OpenStatement(next(self._numbers), prepared)
        self._by_number[statement.number] = statement
        return statement

    def find(self, number: int, command: str) -> OpenStatement:
        if number not in self._by_number:
            raise errors.unknown_statement(number, command)
        return self._by_number[number]

    def remove(self, number: int) -> None:
        if statement := self._by_number.pop(number, None):
            statement.close_cursor()

    def close(self) -> None:
        for number in list(self._by_number):
            self.remove(number)
