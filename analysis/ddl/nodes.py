"""The syntax of a table's elements and options.

Keys, checks and references written on a column are parsed as elements that follow it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field

from analysis.base.tree import Node
from analysis.catalog.schema import Properties
from analysis.syntax.nodes import Expr, TableName, TypeName
from analysis.syntax.printer import name_list, quote_name, quote_string, spaced, to_sql


def properties_sql(properties: Properties) -> str:
    pairs = ", ".join(f"{quote_string(key)} = {quote_string(value)}" for key, value in properties)
    return pairs and f"PROPERTIES ({pairs})"


def comment_sql(comment: str) -> str:
    return comment and f"COMMENT {quote_string(comment)}"


@dataclass(frozen=True, slots=True)
class Element(Node, ABC):
    @abstractmethod
    def to_sql(self) -> str: ...


@dataclass(frozen=True, slots=True)
class DefaultDef(Node):
    value: Expr
    computed: bool = False  # it stood in parentheses

    def to_sql(self) -> str:
        return (
            f"DEFAULT ({to_sql(self.value)})" if self.computed else f"DEFAULT {to_sql(self.value)}"
        )


@dataclass(frozen=True, slots=True)
class ColumnDef(Element):
    name: str
    type: TypeName
    nullable: bool | None = None
    default: DefaultDef | None = None
    auto_increment: bool = False
    first_value: int | None = None  # Doris's AUTO_INCREMENT(n)
    on_update: Expr | None = None
    generated: Expr | None = None
    stored: bool = False
    invisible: bool = False
    comment: str = ""
    merge: str | None = None

    def to_sql(self) -> str:
        return spaced(
            quote_name(self.name),
            to_sql(self.type),
            self.merge,
            self.generated and f"AS ({to_sql(self.generated)})",
            self.stored and "STORED",
            {True: "NULL", False: "NOT NULL", None: ""}[self.nullable],
            self.default and self.default.to_sql(),
            self.on_update and f"ON UPDATE {to_sql(self.on_update)}",
            self.auto_increment and "AUTO_INCREMENT",
            self.first_value is not None and f"({self.first_value})",
            self.invisible and "INVISIBLE",
            comment_sql(self.comment),
        )


@dataclass(frozen=True, slots=True)
class KeyPart(Node):
    column: str = ""
    prefix: int | None = None
    descending: bool = False
    expression: Expr | None = None

    def to_sql(self) -> str:
        key = f"({to_sql(self.expression)})" if self.expression else quote_name(self.column)
        return spaced(
            key, self.prefix is not None and f"({self.prefix})", self.descending and "DESC"
        )


@dataclass(frozen=True, slots=True)
class IndexDef(Element):
    kind: str  # PRIMARY, UNIQUE, FULLTEXT, SPATIAL, or empty
    name: str | None
    parts: tuple[KeyPart, ...]
    method: str = ""
    comment: str = ""
    invisible: bool = False
    properties: Properties = ()

    def to_sql(self) -> str:
        name = self.name is not None and quote_name(self.name)
        return spaced(self.kind, "KEY", name, self.body_sql())

    def body_sql(self) -> str:
        return spaced(
            f"({', '.join(part.to_sql() for part in self.parts)})",
            self.method and f"USING {self.method}",
            properties_sql(self.properties),
            comment_sql(self.comment),
            self.invisible and "INVISIBLE",
        )


@dataclass(frozen=True, slots=True)
class ForeignKeyDef(Element):
    name: str | None
    index_name: str | None
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]  # none for the parent's primary key
    on_delete: str = "NO ACTION"
    on_update: str = "NO ACTION"

    def to_sql(self) -> str:
        return spaced(
            self.name and f"CONSTRAINT {quote_name(self.name)}",
            "FOREIGN KEY",
            self.index_name and quote_name(self.index_name),
            name_list(self.columns),
            f"REFERENCES {to_sql(self.parent)}",
            self.parent_columns and name_list(self.parent_columns),
            f"ON DELETE {self.on_delete} ON UPDATE {self.on_update}",
        )


@dataclass(frozen=True, slots=True)
class CheckDef(Element):
    name: str | None
    condition: Expr
    enforced: bool = True
    column: str | None = field(default=None, compare=False)  # the one it was written on

    def to_sql(self) -> str:
        return spaced(
            self.name and f"CONSTRAINT {quote_name(self.name)}",
            f"CHECK ({to_sql(self.condition)})",
            not self.enforced and "NOT ENFORCED",
        )


@dataclass(frozen=True, slots=True)
class Option(Node):
    """An option of a table or a database, under its one proper name."""

    name: str
    value: str
    quoted: bool = True

    def to_sql(self) -> str:
        return f"{self.name} = {quote_string(self.value) if self.quoted else self.value}"


def option_values(options: Iterable[Option]) -> dict[str, str]:
    return {option.name: option.value for option in options}


def options_sql(options: Iterable[Option]) -> str:
    return " ".join(option.to_sql() for option in options)
