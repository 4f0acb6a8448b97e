"""Settings from their defaults, then the profile, fe.conf, PORTICO_* variables and flags."""

import difflib
import typing
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from fe.errors import CommandError
from qe.settings import MB, PROFILES, Settings

DEFAULT_FILE = Path("conf/fe.conf")
ENVIRONMENT_PREFIX = "PORTICO_"

_TYPES = typing.get_type_hints(Settings)
KEYS = frozenset(_TYPES)
_BOOLEANS = {"true": True, "on": True, "1": True, "false": False, "off": False, "0": False}
_LARGEST = 2**31 - 1
_RANGES = {
    "query_port": (0, 65535),
    "http_port": (0, 65535),
    "max_allowed_packet": (1024, 1024 * MB),
    "max_nesting_depth": (16, 1024),
    "qe_max_connection": (1, 100_000),
    "connect_timeout": (1, _LARGEST),
    "wait_timeout": (1, _LARGEST),
    "net_write_timeout": (1, _LARGEST),
    "lock_wait_timeout": (1, _LARGEST),
    "audit_plugin_max_sql_length": (1, _LARGEST),
    "log_roll_size_mb": (1, _LARGEST),
}


class _Assignment(NamedTuple):
    key: str
    text: str
    source: str


def load_settings(
    file: Path | None, environment: Mapping[str, str], flags: Mapping[str, str | None]
) -> Settings:
    if file is None and DEFAULT_FILE.is_file():
        file = DEFAULT_FILE
    assignments = [
        *(_from_file(file) if file else ()),
        *_from_environment(environment),
        *(
            _Assignment(key, text, "command line")
            for key, text in flags.items()
            if text is not None
        ),
    ]
    given = {assignment.key: _value(assignment) for assignment in assignments}
    settings = Settings(**{**PROFILES[given.get("profile", "default")], **given})
    _check_together(settings)
    return settings


def _from_file(path: Path) -> Iterator[_Assignment]:
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise CommandError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CommandError(f"cannot read {path}: it is not UTF-8 text") from error
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        source = f"{path}, line {number}"
        key, equals, text = map(str.strip, line.partition("="))
        if not equals:
            raise CommandError(f"{source}: expected 'key = value'")
        if key not in _TYPES:
            similar = difflib.get_close_matches(key, _TYPES, n=1)
            hint = f"; did you mean '{similar[0]}'?" if similar else ""
            raise CommandError(f"{source}: unknown setting '{key}'{hint}")
        quoted = len(text) >= 2 and text[0] == text[-1] and text[0] in "\"'"
        yield _Assignment(key, text[1:-1] if quoted else text, source)


def _from_environment(environment: Mapping[str, str]) -> Iterator[_Assignment]:
    """Other PORTICO_* names are left alone: container platforms make up their own."""
    for key in _TYPES:
        name = ENVIRONMENT_PREFIX + key.upper()
        if name in environment:
            yield _Assignment(key, environment[name], name)


def _value(assignment: _Assignment) -> Any:
    key, text, source = assignment
    try:
        return _parse(key, text)
    except ValueError as expected:
        raise CommandError(f"{source}: {key} must be {expected}, not {text!r}") from None


def _parse(key: str, text: str) -> object:
    """Raises a ValueError that says what was expected."""
    kind = _TYPES[key]
    if kind is int:
        low, high = _RANGES.get(key, (0, _LARGEST))
        if not (text.isascii() and text.isdigit() and len(text) < 20 and low <= int(text) <= high):
            raise ValueError(f"a whole number from {low} to {high}")
        return int(text)
    if kind is bool:
        return _choose(text, _BOOLEANS, "true or false")
    if key == "collation_server":
        return _collation(text)
    if choices := tuple(PROFILES) if key == "profile" else _literals(kind):
        return _choose(text, {c.lower(): c for c in choices}, f"one of {', '.join(choices)}")
    if not text and (kind is Path or key == "host"):
        raise ValueError("given")
    if kind is str:
        return text
    return Path(text).expanduser() if text else None


def _literals(kind: object) -> tuple[str, ...]:
    return typing.get_args(kind) if typing.get_origin(kind) is Literal else ()


def _collation(text: str) -> object:
    from analysis.base.collations import COLLATIONS  # the other commands start without analysis

    names = {name: name for name in COLLATIONS if name.startswith("utf8mb4_")}
    return _choose(text, names, "a collation of utf8mb4 that SHOW COLLATION lists")


def _choose(text: str, choices: Mapping[str, object], expected: str) -> object:
    if text.lower() not in choices:
        raise ValueError(expected)
    return choices[text.lower()]


def _check_together(settings: Settings) -> None:
    if (settings.ssl_certificate is None) != (settings.ssl_private_key is None):
        raise CommandError("ssl_certificate and ssl_private_key must be set together")
    for key in ("ssl_certificate", "require_secure_transport"):
        if getattr(settings, key) and not settings.enable_ssl:
            raise CommandError(f"{key} needs enable_ssl = true")
