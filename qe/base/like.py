"""LIKE, for the names that SHOW and the wire's commands list."""

import fnmatch
import re
from collections.abc import Callable

_ITEM = re.compile(r"\\(.)|(.)", re.DOTALL)


def like_matcher(pattern: str, *, ignores_case: bool) -> Callable[[str], bool]:
    fold: Callable[[str], str] = str.lower if ignores_case else str
    glob = _ITEM.sub(_as_glob, fold(pattern))
    return lambda name: fnmatch.fnmatchcase(fold(name), glob)


def _as_glob(item: re.Match[str]) -> str:
    character = item[1] or item[2]
    literal = f"[{character}]" if character in "*?[" else character
    return {"%": "*", "_": "?"}.get(item[2], literal)
