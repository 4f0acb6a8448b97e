"""Character sets, collations, and which collation wins where two meet.

All text is held as Unicode. A character set limits what a column takes and gives its bytes.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from analysis.base.errors import Er, SqlError, unsupported
from analysis.base.types import BINARY, DEFAULT_COLLATION, Coercibility, SqlType


@dataclass(frozen=True, slots=True)
class Charset:
    name: str
    codec: str  # Python's
    max_bytes: int
    default_collation: str
    description: str

    @property
    def is_unicode(self) -> bool:
        return self.codec.startswith("utf")

    @property
    def holds_everything(self) -> bool:
        return self.max_bytes == 4


class Order(Enum):
    CODE_POINTS = auto()
    WEIGHTS = auto()  # one weight for each character, from `values.text`
    LETTERS = auto()  # the Unicode Collation Algorithm at its first level,
    ACCENTS = auto()  # its second
    CASE = auto()  # and its third


@dataclass(frozen=True, slots=True)
class Language:
    """A tailoring of the Unicode Collation Algorithm."""

    locale: str
    letters: str = ""  # those that are no variant of the letter without the accent


@dataclass(frozen=True, slots=True)
class Collation:
    name: str
    id: int
    order: Order
    language: Language = Language("en")

    @property
    def charset(self) -> str:
        return self.name.partition("_")[0]

    @property
    def pad(self) -> bool:
        """Whether trailing spaces are ignored."""
        return self.name != BINARY and "_0900_" not in self.name

    @property
    def ignores_case(self) -> bool:
        return self.name.endswith("_ci")

    @property
    def has_dotted_capital(self) -> bool:
        """In Turkish the capital of i is not I."""
        return "İ" in self.language.letters


CHARSETS = {
    each.name: each
    for each in (
        Charset("ascii", "ascii", 1, "ascii_general_ci", "US ASCII"),
        Charset("binary", "latin-1", 1, BINARY, "Binary pseudo charset"),
        Charset("cp1250", "cp1250", 1, "cp1250_general_ci", "Windows Central European"),
        Charset("cp1251", "cp1251", 1, "cp1251_general_ci", "Windows Cyrillic"),
        Charset("gb2312", "gb2312", 2, "gb2312_chinese_ci", "GB2312 Simplified Chinese"),
        Charset("gbk", "gbk", 2, "gbk_chinese_ci", "GBK Simplified Chinese"),
        Charset("latin1", "cp1252", 1, "latin1_swedish_ci", "cp1252 West European"),
        Charset("latin2", "iso8859-2", 1, "latin2_general_ci", "ISO 8859-2 Central European"),
        Charset("ucs2", "utf-16-be", 2, "ucs2_general_ci", "UCS-2 Unicode"),
        Charset("utf16", "utf-16-be", 4, "utf16_general_ci", "UTF-16 Unicode"),
        Charset("utf32", "utf-32-be", 4, "utf32_general_ci", "UTF-32 Unicode"),
        Charset("utf8mb3", "utf-8", 3, "utf8mb3_general_ci", "UTF-8 Unicode"),
        Charset("utf8mb4", "utf-8", 4, "utf8mb4_0900_ai_ci", "UTF-8 Unicode"),
    )
}

_IDS = {
    Order.CODE_POINTS: {
        "binary": 63,
        "ascii_bin": 65,
        "cp1250_bin": 66,
        "cp1251_bin": 50,
        "gb2312_bin": 86,
        "gbk_bin": 87,
        "latin1_bin": 47,
        "latin2_bin": 77,
        "ucs2_bin": 90,
        "utf16_bin": 55,
        "utf32_bin": 61,
        "utf8mb3_bin": 83,
        "utf8mb4_bin": 46,
        DEFAULT_COLLATION: 309,
    },
    Order.WEIGHTS: {
        "ascii_general_ci": 11,
        "gb2312_chinese_ci": 24,
        "gbk_chinese_ci": 28,
        "latin1_swedish_ci": 8,
        "ucs2_general_ci": 35,
        "utf16_general_ci": 54,
        "utf32_general_ci": 60,
        "utf8mb3_general_ci": 33,
        "utf8mb3_general_mysql500_ci": 223,
        "utf8mb3_tolower_ci": 76,
        "utf8mb4_general_ci": 45,
    },
    Order.LETTERS: {
        "utf8mb3_unicode_ci": 192,
        "utf8mb3_unicode_520_ci": 214,
        "utf8mb4_unicode_ci": 224,
        "utf8mb4_unicode_520_ci": 246,
        "utf8mb4_0900_ai_ci": 255,
    },
    Order.ACCENTS: {
        "cp1250_general_ci": 26,
        "cp1251_general_ci": 51,
        "latin1_general_ci": 48,
        "latin2_general_ci": 9,
        "utf8mb4_0900_as_ci": 305,
    },
    Order.CASE: {"latin1_general_cs": 49, "utf8mb4_0900_as_cs": 278},
}
# With the ids of utf8mb4_<name>_ci and utf8mb4_<locale>_0900_ai_ci, where Portico has them.
_LANGUAGES = {
    "icelandic": (Language("is", "ÁÄÅÉÍÓÖÚÝÐØ"), 225, 257),
    "romanian": (Language("ro", "ÂÎĂŞŢȘȚ"), 227, 259),
    "slovenian": (Language("sl", "ČŠŽ"), 228, 260),
    "polish": (Language("pl", "ÓĄĆĘŁŃŚŹŻ"), 229, 261),
    "estonian": (Language("et", "ÄÕÖÜŠŽ"), 230, 262),
    "spanish": (Language("es", "Ñ"), 231, 263),
    "swedish": (Language("sv", "ÄÅÖÜØ"), 232, 264),
    "turkish": (Language("tr", "ÇÖÜĞŞİ"), 233, 265),
    "czech": (Language("cs", "ČŘŠŽ"), 234, 266),
    "danish": (Language("da", "ÄÅÖÜØ"), 235, 267),
    "slovak": (Language("sk", "ÄÔČŠŽ"), 237, 269),
    "persian": (Language("fa"), 240, None),
    "esperanto": (Language("eo", "ĈĜĤĴŜŬ"), 241, 273),
    "hungarian": (Language("hu", "ÖÜŐŰ"), 242, 274),
    "croatian": (Language("hr", "ĆČĐŠŽ"), 245, 275),
    "vietnamese": (Language("vi", "ÂÊÔĂĐƠƯ"), 247, 277),
}
_UTF8MB3_ID_OFFSET = -32


def _collations() -> Iterator[Collation]:
    for order, ids in _IDS.items():
        yield from (Collation(name, id, order) for name, id in ids.items())
    for name, (language, id, newer_id) in _LANGUAGES.items():
        yield Collation(f"utf8mb3_{name}_ci", id + _UTF8MB3_ID_OFFSET, Order.LETTERS, language)
        yield Collation(f"utf8mb4_{name}_ci", id, Order.LETTERS, language)
        if newer_id:
            newer = f"utf8mb4_{language.locale}_0900_ai_ci"
            yield Collation(newer, newer_id, Order.LETTERS, language)
    yield Collation("latin1_german1_ci", 5, Order.LETTERS)
    yield Collation("latin1_spanish_ci", 94, Order.LETTERS, _LANGUAGES["spanish"][0])


COLLATIONS = {each.name: each for each in _collations()}

_OTHER_CHARSETS = frozenset(
    {"armscii8", "big5", "cp1256", "cp1257", "cp850", "cp852", "cp866", "cp932", "dec8"}
    | {"eucjpms", "euckr", "gb18030", "geostd8", "greek", "hebrew", "hp8", "keybcs2", "koi8r"}
    | {"koi8u", "latin5", "latin7", "macce", "macroman", "sjis", "swe7", "tis620", "ujis"}
    | {"utf16le"}
)


def charset(name: str) -> Charset:
    name = "utf8mb3" if name.lower() == "utf8" else name.lower()
    if name in _OTHER_CHARSETS:
        raise unsupported(f"the character set {name}")
    if name not in CHARSETS:
        raise SqlError(Er.UNKNOWN_CHARACTER_SET, f"Unknown character set: '{name}'")
    return CHARSETS[name]


def collation(name: str) -> Collation:
    if found := COLLATIONS.get(name) or COLLATIONS.get(name.lower().replace("utf8_", "utf8mb3_")):
        return found
    prefix = name.lower().partition("_")[0]
    known = prefix in CHARSETS or prefix in _OTHER_CHARSETS or prefix == "utf8"
    if known and name.lower().endswith(("_ci", "_cs", "_ks", "_bin")):
        raise unsupported(f"the collation {name}")
    raise SqlError(Er.UNKNOWN_COLLATION, f"Unknown collation: '{name}'")


def collation_of(type: SqlType) -> Collation:
    return COLLATIONS[type.collation or BINARY]


def charset_of(type: SqlType) -> Charset:
    return CHARSETS[collation_of(type).charset]


def resolve_collation(charset_name: str | None, collation_name: str | None, default: str) -> str:
    """The collation that CHARACTER SET and COLLATE clauses choose. Either may be absent."""
    named = None if charset_name is None else charset(charset_name)
    if collation_name is None:
        return default if named is None else named.default_collation
    chosen = collation(collation_name)
    if named is not None and chosen.charset != named.name:
        raise SqlError(
            Er.COLLATION_CHARSET_MISMATCH,
            f"COLLATION '{chosen.name}' is not valid for CHARACTER SET '{named.name}'",
        )
    return chosen.name


def binary_collation(name: str) -> str:
    """The `_bin` collation of a collation's character set."""
    return name if name == BINARY else f"{COLLATIONS[name].charset}_bin"


Derivation = tuple[str, Coercibility]


def merge(operation: str, types: Sequence[SqlType], *, comparing: bool = False) -> Derivation:
    """The collation in which strings of these types are combined or compared."""
    given = [(type.collation, type.coercibility) for type in types if type.collation]
    merged: Derivation | None = given[0] if given else (DEFAULT_COLLATION, Coercibility.NUMERIC)
    for other in given[1:]:
        merged = merged and _winner(merged, other)
    if merged is None or (comparing and merged[1] is Coercibility.NONE):
        raise _illegal_mix(operation, given)
    return merged


def _winner(left: Derivation, right: Derivation) -> Derivation | None:
    if left == right:
        return left
    if left[1] != right[1]:
        return left if left[1] < right[1] else right
    first, second = COLLATIONS[left[0]], COLLATIONS[right[0]]
    if first.charset != second.charset:
        ranks = _breadth(CHARSETS[first.charset]), _breadth(CHARSETS[second.charset])
        return None if ranks[0] == ranks[1] else left if ranks[0] > ranks[1] else right
    exact = [side for side in (left, right) if side[0].endswith("_bin")]
    if left[1] is Coercibility.EXPLICIT or len(exact) == 2:
        return None
    return exact[0] if exact else (binary_collation(left[0]), Coercibility.NONE)


def _breadth(charset: Charset) -> int:
    """Text converts to a broader character set without loss."""
    if charset.is_unicode:
        return 3 if charset.holds_everything else 2
    return {"ascii": 0, BINARY: 4}.get(charset.name, 1)


_DERIVATION_NAMES = {Coercibility.SYSTEM: "SYSCONST", Coercibility.LITERAL: "COERCIBLE"}


def _illegal_mix(operation: str, given: Sequence[Derivation]) -> SqlError:
    names = [f"({name},{_DERIVATION_NAMES.get(level, level.name)})" for name, level in given]
    code, listed = {
        2: (Er.CANT_AGGREGATE_2COLLATIONS, f"{' and '.join(names)} "),
        3: (Er.CANT_AGGREGATE_3COLLATIONS, f"{', '.join(names)} "),
    }.get(len(names), (Er.CANT_AGGREGATE_NCOLLATIONS, ""))
    return SqlError(code, f"Illegal mix of collations {listed}for operation '{operation}'")
