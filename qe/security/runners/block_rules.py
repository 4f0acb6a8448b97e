"""Keeping the SQL block rules."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import re2

from analysis.base.errors import Er, SqlError
from analysis.catalog.schema import Properties
from analysis.catalog.snapshot import Edit, Snapshot
from analysis.statements.security.block_rules import (
    BoundAlterRule,
    BoundCreateRule,
    BoundDropRules,
)
from qe.base.results import Done
from qe.planning.dispatch import runs
from qe.security.block_rules import BlockRule, existing_rule, searcher
from qe.storage.session import Session


@runs(BoundCreateRule)
def create_rule(statement: BoundCreateRule, snapshot: Snapshot, storage: Session) -> Done:
    if not re.fullmatch(r"[\w-]{1,64}", statement.name):
        raise _refusal("a rule's name is 1 to 64 letters, digits, '_' and '-'")
    rule = _configured(BlockRule(statement.name), statement.properties)
    if snapshot.get(BlockRule, rule.name) is None:
        return storage.define([Edit(None, rule)])
    if statement.if_not_exists:
        return Done()
    raise _refusal(f"the sql block rule {rule.name} already create")


@runs(BoundAlterRule)
def alter_rule(statement: BoundAlterRule, snapshot: Snapshot, storage: Session) -> Done:
    rule = existing_rule(snapshot, statement.name)
    return storage.define([Edit(rule, _configured(rule, statement.properties))])


@runs(BoundDropRules)
def drop_rules(statement: BoundDropRules, snapshot: Snapshot, storage: Session) -> Done:
    names = [n for n in statement.names if not statement.if_exists or snapshot.get(BlockRule, n)]
    return storage.define([Edit(existing_rule(snapshot, name), None) for name in set(names)])


def _pattern(text: str) -> str:
    if text == "NULL":  # Doris's spelling of "none"
        return ""
    try:
        searcher(text)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"a regular expression that RE2 takes ({cause})") from error
    return text


def _hash(text: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{32}|NULL|", text):
        raise ValueError("the 32 hexadecimal digits of an audit record's sql_hash")
    return text.removeprefix("NULL").lower()


def _limit(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text):
        raise ValueError("a whole number, 0 or more")
    return int(text)


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("true or false")
    return text.lower() == "true"


# By property: the rule's field, and a reader whose ValueError says what it expected.
_PROPERTIES: dict[str, tuple[str, Callable[[str], Any]]] = {
    "sql": ("sql", _pattern),
    "sqlhash": ("sql_hash", _hash),
    "partition_num": ("partition_num", _limit),
    "tablet_num": ("tablet_num", _limit),
    "cardinality": ("cardinality", _limit),
    "require_partition_filter": ("require_partition_filter", _flag),
    "global": ("is_global", _flag),
    "enable": ("enable", _flag),
}


def _configured(rule: BlockRule, properties: Properties) -> BlockRule:
    for key, text in properties:
        if key.lower() not in _PROPERTIES:
            raise _refusal(f"{key} is not a property of a sql block rule")
        field, read = _PROPERTIES[key.lower()]
        try:
            rule = replace(rule, **{field: read(text)})
        except ValueError as error:
            raise _refusal(f"{key} should be {error}") from error
    if sum(map(bool, (rule.sql, rule.sql_hash, rule.limits_scans))) > 1:
        raise _refusal("a sql block rule has only one of sql, sqlHash and limits on scans")
    return rule


def _refusal(message: str) -> SqlError:
    return SqlError(Er.UNKNOWN_ERROR, message)
