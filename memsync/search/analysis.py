"""Turns text into terms. A change to what it yields needs a new `snapshot.FORMAT`."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from itertools import chain

MAX_TERM_LENGTH = 64
MAX_CACHED_CHARACTERS = 600_000
MAX_CACHED_CHUNK = 200

# Scripts that put no space between words, or, like Korean, none before a particle.
_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x9FFF),  # kana, Han
    (0xAC00, 0xD7FF),  # Hangul
    (0xF900, 0xFAFF),
    (0x20000, 0x3FFFF),
)
# Marks that people leave out as often as not: accents, Hebrew and Arabic vowels, glyph variants.
_OPTIONAL_MARKS = ((0x0300, 0x036F), (0x0591, 0x06ED), (0xFE00, 0xFE0F), (0xE0100, 0xE01EF))
_SIGNS = {"_": "-", "-": "-", "‐": "-", ".": "/", "/": "/", "\\": "/", ":": "/", "+": "+", "#": "#"}
# Patterns over the shape of a text: a name or unspaced phrase, and the parts of one word.
_RUN = r"c+|[Ulsd]++(?:[-/]++[Ulsd]++)*+(\+\+|#(?![Ulsd]))?"
_PART = "UU++s(?![ls])|U+(?![ls])|U?[ls]+|d+"
_ASCII_PART = "[A-Z][A-Z]++s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+"  # the same, over text
_ALPHABETS = (
    "abcdefghijklmnopqrstuvwxyz",
    "абвгдежзиклмнопрстуфхцчшщъыьэюяіє",
    "αβγδεζηθικλμνξοπρστυφχψω",
)
_STOP_WORDS = """
    a about am an and any are as at be been but by can could d did do does for from had has have he
    her here him his how i if in into is it its ll m me my of on or our re s she should so than
    that the their them then there these they this those t to us ve was we were what when where
    which who whom why will with would you your
"""


class _Shapes(dict[int, str]):
    """Maps each character to a letter for its class, so that small patterns serve every script.

    U is a capital, l another letter (s is itself, for "URLs"), d a digit, c an unspaced script.
    """

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] not in "LMN":
            shape = _SIGNS.get(character, " ")
        elif any(low <= code <= high for low, high in _UNSPACED):
            shape = "c"
        elif category[0] == "N":
            shape = "d"
        else:
            shape = "U" if category == "Lu" else "s" if character == "s" else "l"
        self[code] = shape
        return shape


class _MarkFilter(dict[int, int | None]):
    """Drops optional marks and invisible characters such as the soft hyphen."""

    def __missing__(self, code: int) -> int | None:
        category = unicodedata.category(chr(code))
        optional = category == "Mn" and any(low <= code <= high for low, high in _OPTIONAL_MARKS)
        self[code] = None if optional or (category == "Cf" and code != 0x200B) else code
        return self[code]


class _TermCache(dict[str, list[str]]):
    """Caches the terms of each run of non-blanks, since most runs recur."""

    load = 0

    def __missing__(self, chunk: str) -> list[str]:
        found = stems(" ".join(_words(chunk)))
        if len(chunk) <= MAX_CACHED_CHUNK:
            self.load += len(chunk) + 2 * len(found)
            if self.load > MAX_CACHED_CHARACTERS:
                self.clear()
                self.load = 0
            self[chunk] = found
        return found


_SHAPES, _MARK_FILTER, _TERM_CACHE = _Shapes(), _MarkFilter(), _TermCache()


def terms(text: str) -> list[str]:
    """Returns every term of a text, as often as it occurs."""
    return list(chain.from_iterable(map(_TERM_CACHE.__getitem__, text.split())))


def query_words(query: str, *, stop_words: bool = True) -> dict[str, str]:
    """Maps each term of a query to its word. `stop_words` are kept if there is nothing else."""
    words = [word for chunk in query.split() for word in _words(chunk, is_query=True)]
    found = {term: word for word in words for term in stems(word)}
    content = {term: word for term, word in found.items() if term not in _stop_terms()}
    return content or (found if stop_words else {})


def respellings(word: str) -> set[str]:
    """Returns the terms of every word that is one typo away.

    Slips are undone before stemming, because a typo in the ending changes the stem beyond repair.
    """
    if not (4 <= len(word) <= 24 and word.isalpha()):
        return set()
    letters = next((letters for letters in _ALPHABETS if word[0] in letters), word)
    guesses = []
    for place in range(len(word) + 1):
        left, right = word[:place], word[place:]
        guesses += [left + right[1:], left + right[1:2] + right[:1] + right[2:]]
        guesses += [left + letter + rest for letter in letters for rest in (right, right[1:])]
    return set(stems(" ".join(guesses))) - _stop_terms()


def one_character_words(query: str) -> set[str]:
    """Returns the Han and Hangul characters that may be words inside an unspaced phrase."""
    text = fold(query)
    phrases = re.finditer("c{3,}", text.translate(_SHAPES))
    return {c for run in phrases for c in text[run.start() : run.end()] if c >= "\u3400"}


def stems(words: str) -> list[str]:
    """Returns the English stem of each word, without accents."""
    return _stemmer()(words)


@cache
def _stemmer() -> Callable[[str], list[str]]:
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer  # noqa: PLC0415 (heavy)

    builder = TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.ascii_fold())
    return builder.filter(Filter.stemmer("english")).build().analyze


@cache
def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text)


@cache
def _stop_terms() -> frozenset[str]:
    return frozenset(stems(_STOP_WORDS))


def fold(text: str) -> str:
    """Removes accents and compatibility forms. Case stays, for splitting identifiers."""
    if text.isascii():
        return text
    # In pieces, because normalising a long run of combining marks takes quadratic time.
    pieces = (text[start : start + 256] for start in range(0, len(text), 256))
    bare = (unicodedata.normalize("NFKD", piece).translate(_MARK_FILTER) for piece in pieces)
    return "".join(unicodedata.normalize("NFC", piece) for piece in bare)


def _words(chunk: str, *, is_query: bool = False) -> list[str]:
    """Splits a run of non-blanks into case-folded words, before stemming."""
    plain = chunk.strip(".,:;!?()\"'`*")
    if plain.isascii() and (plain.isdigit() or (plain.isalpha() and plain[1:].islower())):
        return [plain.lower()[:MAX_TERM_LENGTH]]
    if plain.isascii() and plain.replace("_", "").isalnum():
        return [word.lower()[:MAX_TERM_LENGTH] for word in _ascii_name(plain)]
    text = fold(chunk)
    shape = text.translate(_SHAPES)
    words: list[str] = []
    for run in _pattern(_RUN).finditer(shape):
        start, end = run.span()
        if shape[start] == "c":
            # Pairs stand in for words. A query uses single characters only where it has no pair.
            words += [text[at : at + 2] for at in range(start, end - 1)]
            if not is_query or end - start == 1:
                words += text[start:end]
        elif run[1]:  # C++ and C# are not C
            names = _names(text[start : run.start(1)], shape[start : run.start(1)])
            last = start + len(shape[start : run.start(1)].rstrip("Ulsd"))
            words += [name for name in names if len(name) > 1] + [text[last:end]]
        else:
            words += _names(text[start:end], run[0])
    return [word.casefold()[:MAX_TERM_LENGTH] for word in words]


def _ascii_name(text: str) -> list[str]:
    """Does what `_names` does, faster, for the plain identifiers that fill most code."""
    name, split = text.replace("_", " ").split(), _pattern(_ASCII_PART).findall
    parts = [part for word in name for part in split(word) if 1 < len(part) < len(word)]
    return [*parts, *name, "".join(name)] if len(name) > 1 else parts + name


def _names(text: str, shape: str) -> list[str]:
    """Returns an identifier's parts, and each whole that they form: word, joined name, path."""
    found, path, at = [], [], 0
    for segment in shape.split("/"):
        name = []
        for form in segment.split("-"):
            word = text[at : at + len(form)]
            at += len(form) + 1
            if word:
                name.append(word)
            if "d" in form or "U" in form[1:]:
                parts = (word[m.start() : m.end()] for m in _pattern(_PART).finditer(form))
                # The odd characters of "k8s" or of a hash mean nothing.
                found += [part for part in parts if 1 < len(part) < len(word)]
        found += [*name, "".join(name)] if len(name) > 1 else name
        if name:
            path.append("".join(name))
    return [*found, "".join(path)] if len(path) > 1 else found
