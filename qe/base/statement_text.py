"""A statement's text as the audit log holds it."""

import functools
import hashlib
from typing import NamedTuple

from analysis.inspection.shapes import shape_of
from analysis.syntax.digest import digest
from analysis.syntax.masking import mask_secrets
from analysis.syntax.redaction import without_literals

_REMEMBERED_LENGTH = 2048


class LoggedText(NamedTuple):
    text: str
    sql_hash: str
    sql_digest: str


def logged_text(statement: str, sql_mode: frozenset[str], literals: bool = True) -> LoggedText:
    short = len(statement) <= _REMEMBERED_LENGTH
    return (_remembered if short else _logged_text)(statement, sql_mode, literals)


def _logged_text(statement: str, sql_mode: frozenset[str], literals: bool) -> LoggedText:
    if not statement:
        return LoggedText("", "", "")
    masked = mask_secrets(statement, sql_mode)
    text = valid_unicode(masked if literals else without_literals(masked, sql_mode))
    sql_hash = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()
    if len(masked) > _REMEMBERED_LENGTH:
        return LoggedText(text, sql_hash, digest(masked, sql_mode))
    return LoggedText(text, sql_hash, _remembered_digest(shape_of(masked)[0], sql_mode))


_remembered = functools.lru_cache(maxsize=1024)(_logged_text)
_remembered_digest = functools.lru_cache(maxsize=1024)(digest)


def valid_unicode(text: str) -> str:
    r"""Spell the bytes that were not text, as in a binary literal, as \xNN."""
    if text.isascii():
        return text
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")
