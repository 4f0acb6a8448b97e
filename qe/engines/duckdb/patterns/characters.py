"""Sets of characters as ICU means them, each an integer with one bit for a code point.

They are written out for the matcher, so that its own classes and rules of case play no part.
"""

from __future__ import annotations

import array
import functools
import re
import sys
from collections import defaultdict

_CODE_POINTS = sys.maxunicode + 1
_LAST_CASED = 0x1FFFF
_LONGEST_TANGLE = 31  # letters in a row, such as sss, of which any two might be written as one
EVERY = (1 << _CODE_POINTS) - 1 & ~((1 << 0xE000) - (1 << 0xD800))  # but the surrogates

LINE_ENDS = "\n\x0b\f\r\x85\u2028\u2029"
WORD = r"[\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d]"
# Where the `regex` package's class of that name is missing, or is another.
_PROPERTIES = {
    "word": WORD,
    "digit": r"\p{Nd}",
    "alnum": r"[\p{Alphabetic}\p{Nd}]",
    "xdigit": r"[\p{Nd}\p{Hex_Digit}]",
    "punct": r"\p{P}",
    "vertical": f"[{LINE_ENDS}]",
}


def span(first: int, last: int) -> int:
    return (1 << last + 1) - (1 << first)


@functools.cache
def _all_text() -> str:
    return array.array("I", range(_CODE_POINTS)).tobytes().decode("utf-32", "surrogatepass")


def spelled(name: str) -> str:
    """A property or a POSIX class, for the `regex` package."""
    return _PROPERTIES.get(name.lower(), rf"\p{{{name}}}")


@functools.lru_cache(maxsize=64)
def having(name: str) -> int | None:
    """The characters with a property; None if there is no such property."""
    import regex  # on first use, to keep it out of the start-up time

    if not re.fullmatch(r"[\w =&.-]+", name):
        return None
    try:
        runs = regex.finditer(spelled(name) + "+", _all_text())
    except regex.error:
        return None
    return sum(span(run.start(), run.end() - 1) for run in runs) & EVERY


@functools.cache
def _by_folding() -> dict[str, str]:
    """The characters that case folding turns into each text, if any but itself does."""
    found: dict[str, str] = defaultdict(str)
    for letter in map(chr, range(_LAST_CASED)):
        if (folded := letter.casefold()) != letter:
            found[folded] += letter
    return {folded: (folded if len(folded) == 1 else "") + rest for folded, rest in found.items()}


@functools.lru_cache(maxsize=64)
def in_any_case(members: int) -> int:
    bits = f"{members & span(0, _LAST_CASED):0{_LAST_CASED + 1}b}"[::-1]
    for letters in _by_folding().values():
        if len({bits[ord(letter)] for letter in letters}) > 1:
            members |= sum(1 << ord(letter) for letter in letters)
    return members


def literal(text: str) -> str:
    return "".join(c if c.isalnum() or not c.isascii() else rf"\x{ord(c):02x}" for c in text)


@functools.lru_cache(maxsize=64)
def bracketed(members: int) -> str:
    if not members or members == EVERY:
        return f"[{'' if members else '^'}\\x00-{chr(sys.maxunicode)}]"
    negated = members >> sys.maxunicode
    bits = f"{EVERY & ~members if negated else members:b}"[::-1]
    ends = ((chr(run.start()), chr(run.end() - 1)) for run in re.finditer("1+", bits))
    ranges = (literal(a) if a == z else f"{literal(a)}-{literal(z)}" for a, z in ends)
    return f"[{'^' if negated else ''}{''.join(ranges)}]"


def literal_in_any_case(text: str) -> str:
    """All that folds as the text does, in which one letter may stand for several: ß for ss."""
    folded, table = text.casefold(), _by_folding()

    def steps(at: int) -> list[tuple[str, int]]:
        parts = (folded[at:end] for end in range(at + 1, min(at + 3, len(folded)) + 1))
        return [
            (f"[{table[part]}]" if part in table else literal(part), at + len(part))
            for part in parts
            if len(part) == 1 or part in table
        ]

    def paths(start: int, end: int) -> str:
        """Either a letter spans the middle, or the halves are apart."""
        if end - start <= 1:
            return steps(start)[0][0] if start < end else ""
        middle = (start + end) // 2
        ways = [paths(start, middle) + paths(middle, end)]
        for at in range(max(start, middle - 2), middle):
            spanning = ((letter, to) for letter, to in steps(at) if middle < to <= end)
            ways += [paths(start, at) + letter + paths(to, end) for letter, to in spanning]
        return f"(?:{'|'.join(ways)})" if len(ways) > 1 else ways[0]

    pieces, start, reach = [], 0, 0
    for at in range(len(folded)):
        reach = max(reach, steps(at)[-1][1])
        if reach == at + 1 or at - start == _LONGEST_TANGLE:
            pieces.append(paths(start, at + 1))
            start = at + 1
    return "".join(pieces)
