"""Lucene's `standard`, `english` and `cjk` analyzers."""

import threading
import unicodedata
from collections.abc import Callable, Iterator
from functools import lru_cache

import regex
import Stemmer

MAX_TOKEN_LENGTH = 255

ENGLISH_STOP_WORDS = frozenset(
    regex.findall(
        r"\w+",
        "a an and are as at be but by for if in into is it no not of on or such that the their then there "
        "these they this to was will with",
    )
)
CJK_STOP_WORDS = ENGLISH_STOP_WORDS - {"an"} | {"s", "t", "www"}

EDGE_PUNCTUATION = '.,;:!?()[]{}<>"/-'
"""Characters that no analyzer keeps at either end of a word."""

# Word boundaries of Unicode's UAX #29. Marks and format characters cling to what precedes them.
_MARKS = r"[\p{WB=Extend}\p{WB=Format}\p{WB=ZWJ}]*+"
_LETTER = r"[\p{WB=ALetter}\p{WB=Hebrew_Letter}]"
_HEBREW = r"\p{WB=Hebrew_Letter}"
_DIGIT = r"\p{WB=Numeric}"
_JOINER = rf"(?:\p{{WB=ExtendNumLet}}{_MARKS})"
_KATAKANA = rf"(?:\p{{WB=Katakana}}{_MARKS})++"
_ALPHANUMERIC = rf"""(?:
    {_HEBREW}{_MARKS}(?:'{_MARKS}|"{_MARKS}(?={_HEBREW}))
  | {_LETTER}{_MARKS}(?:[\p{{WB=MidLetter}}\p{{WB=MidNumLet}}']{_MARKS}(?={_LETTER}))?
  | {_DIGIT}{_MARKS}(?:[\p{{WB=MidNum}}\p{{WB=MidNumLet}}']{_MARKS}(?={_DIGIT}))?
)++"""
_CORE = rf"(?:{_KATAKANA}|{_ALPHANUMERIC})"
_PICTURE = r"\p{Extended_Pictographic}(?:[[\p{WB=Extend}\p{WB=Format}]--\uFE0E])*+"
_TOKEN = regex.compile(
    rf"""
    ({_JOINER}*+{_CORE}(?:{_JOINER}++{_CORE})*+{_JOINER}*+
  | (?:\p{{LineBreak=Complex_Context}}{_MARKS})++
  | [\p{{Script=Han}}\p{{Script=Hiragana}}]{_MARKS}
  | {_PICTURE}(?:\u200D{_PICTURE})*+
  | (?:\p{{WB=Regional_Indicator}}{_MARKS}){{2}}
  | [\#*]\uFE0F?\u20E3)
  | {_JOINER}++  # Consumed whole, or a rule of underscores would be tried from each of its characters.
    """,
    regex.VERBOSE | regex.V1,
)
_CJK_TOKEN = regex.compile(
    rf"{_KATAKANA}|(?:[\p{{Script=Hangul}}&&{_LETTER}]{_MARKS})++|[\p{{Script=Han}}\p{{Script=Hiragana}}]{_MARKS}",
    regex.V1,
)
_OTHER_WIDTH = regex.compile(r"[\uFF01-\uFF5E\uFF65-\uFF9F]+")
_POSSESSIVES = ("'s", "’s", "＇s")


def standard(text: str) -> list[str]:
    """Unicode words in lower case."""
    if text.isascii() and text.isalnum() and len(text) <= MAX_TOKEN_LENGTH:
        return [text.lower()]
    return [_lower(text[start:end]) for start, end in _spans(text)]


def english(text: str) -> list[str]:
    """`standard`, without possessives and stop words, stemmed."""
    words = (word[:-2] if word.endswith(_POSSESSIVES) else word for word in standard(text))
    return [_stem(word) for word in words if word not in ENGLISH_STOP_WORDS]


def cjk(text: str) -> list[str]:
    """`standard`, with widths folded and each stretch of Chinese, Japanese or Korean as overlapping pairs."""
    pieces: list[tuple[bool, str]] = []
    previous_end = -1
    for start, end in _spans(text):
        word = _lower(
            _OTHER_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text[start:end])
        )
        paired = bool(_CJK_TOKEN.fullmatch(text, start, end))
        if paired and start == previous_end and pieces[-1][0]:
            word = pieces.pop()[1] + word
        pieces.append((paired, word))
        previous_end = end
    terms = []
    for paired, word in pieces:
        terms += [word[at : at + 2] for at in range(max(len(word) - 1, 1))] if paired else [word]
    return [term for term in terms if term not in CJK_STOP_WORDS]


ANALYZERS: dict[str, Callable[[str], list[str]]] = {"standard": standard, "english": english, "cjk": cjk}
"""No term spans white space, so text may be split there first and each distinct piece analysed once."""


def _spans(text: str) -> Iterator[tuple[int, int]]:
    for match in _TOKEN.finditer(text):
        start, end = match.span(1)
        # Lucene's scanner sees 255 characters at a time, and starts afresh where that token ends.
        while end - start > MAX_TOKEN_LENGTH:
            piece = _TOKEN.search(text, start, start + MAX_TOKEN_LENGTH)
            if piece and piece[1]:
                yield piece.span()
            start = piece.end() if piece else start + MAX_TOKEN_LENGTH
        if start == match.start():
            yield start, end
        elif start >= 0:
            yield from (rest.span() for rest in _TOKEN.finditer(text, start, end) if rest[1])


def _lower(word: str) -> str:
    # Java maps each character by itself: no final sigma, and no dot left over from İ.
    return word.replace("İ", "i").replace("Σ", "σ").lower()


# Where Lucene's Porter stemmer, which has the author's later amendments, departs from Snowball's.
_HAS_MEASURE = r"(?:[aeiou]|(?<=[^aeiou])y)(?:[^aeiouy]|(?<=[aeiou])y)"
_AMENDED = regex.compile(rf"(.*{_HAS_MEASURE}.*?)(bl|log)(?:ies|[iy](?:ed|ing)?s?)")
_DOUBLED = regex.compile(r"(.*(?:[aeiou]|.y).*([^aeiouylszbdfgmnprt]))\2(?:ed|ing)s?")
_stemmers = threading.local()


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    if len(word) <= 2:
        return word
    if not hasattr(_stemmers, "porter"):
        _stemmers.porter = Stemmer.Stemmer("porter", 0).stemWord
    stem: str = _stemmers.porter(word)
    if stem.endswith(("bli", "logi")) and (match := _AMENDED.fullmatch(word)):
        stem = _stemmers.porter(match[1] + ("ble" if match[2] == "bl" else "log"))
    elif len(stem) > 2 and stem[-1] == stem[-2] and (match := _DOUBLED.fullmatch(word)):
        stem = _stemmers.porter(match[1])
    return stem
