"""Picks the words of a text that can tell what it is about, in any language."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from memsync.recall import small_talk
from memsync.search.analysis import fold, query_words, stems

_PUNCTUATION = ".,:;!?()\"'`*¿¡«»“”„…؟،।"
_CLITICS = frozenset(("ce", "y", "tu", "vous", "moi", "le", "il", "me", "se"))
_MIN_STEM = 4  # letters that are left of a word when its ending is cut off
# The scripts that have no space after a word, each with its first and last character.
_SCRIPTS = (
    ("thai", "\u0e00", "\u0eff"),  # with Lao
    ("myanmar", "\u1000", "\u109f"),
    ("khmer", "\u1780", "\u17ff"),
    ("hiragana", "\u3000", "\u30a0"),  # with punctuation
    ("katakana", "\u30a1", "\u30ff"),
    ("han", "\u3400", "\u9fff"),
    ("hangul", "\uac00", "\ud7ff"),
)
# So many characters are taken for a word.
_WORD_LENGTHS = {"thai": 5, "myanmar": 5, "khmer": 5, "hiragana": 0, "katakana": 6, "han": 2}


class Word(NamedTuple):
    """A word of a text. A name such as `getUser` is one word with several terms."""

    terms: dict[str, str]  # each with its spelling
    span: range = range(0)  # of a guess at a word in an unspaced phrase, which needs all its terms
    stem: str = ""  # how its other forms start, in a language whose endings the index keeps


def telling_words(text: str) -> list[Word]:
    """Returns the words of a text in order, without grammar and small talk."""
    text, unspaced = text.replace("’", "'"), list[Word]()
    if not text.isascii() and (blanks := {ord(c): " " for c in set(text) if _script(c)}):
        unspaced = list(_unspaced_words(fold(text)))
        text = text.translate(blanks)
    chunks = [chunk.strip(_PUNCTUATION) for chunk in text.split()]
    chunks = list(dict.fromkeys(part for chunk in chunks for part in _without_clitics(chunk)))
    foreign = _foreign_small_talk({chunk.lower() for chunk in chunks})
    words = {}
    for chunk in chunks:
        if chunk.lower() not in foreign:
            found = query_words(chunk, stop_words=False)
            if own := {term: found[term] for term in found if is_telling(term)}:
                plain = fold(chunk).lower()
                inflects = (foreign or not chunk.isascii()) and plain.isalpha()
                stem = plain[: max(_MIN_STEM, len(plain) - 2)] if inflects else ""
                words[frozenset(own)] = Word(own, stem=stem if len(stem) >= _MIN_STEM else "")
    return [*words.values(), *unspaced]


def is_telling(term: str) -> bool:
    """Returns whether a term is more than a letter, a small number or English small talk."""
    return len(term) > 1 and not (term.isdigit() and len(term) < 3) and term not in _english()


def _without_clitics(chunk: str) -> list[str]:
    """Splits "qu'est-ce" and "vas-y", but not `--dry-run` or `type-check`."""
    parts = chunk.replace("'", "-").split("-")
    is_prose = all(map(str.isalpha, parts)) and ("'" in chunk or parts[-1] in _CLITICS)
    return parts if is_prose else [chunk]


def _foreign_small_talk(words: set[str]) -> set[str]:
    """Returns the small talk among the words, in the language that has most of them.

    It is empty for English, so "die" and "net" are small talk in German or Dutch alone.
    """
    plain = {word: fold(word) for word in words if word}
    found = {name: words - set(keep(" ".join(words))) for name, keep in _stop_filters().items()}
    english = found.pop("english") | (words & set(small_talk.ENGLISH.split()))
    english |= {
        word for word in plain if word.isascii() and not query_words(word, stop_words=False)
    }
    if 2 * len(english) > len(plain) and all(map(str.isascii, plain)) and len(plain) > 3:
        return set()
    for name, (whole, starts) in _spaced().items():
        found.setdefault(name, set()).update(
            word for word, bare in plain.items() if bare in whole or bare.startswith(starts)
        )
    most = max(map(len, found.values()))
    if most <= len(english) and not (most == len(english) and most < len(plain) <= 3):
        return set()
    return set().union(*(each for each in found.values() if len(each) == most)) - {""}


@cache
def _script(character: str) -> str:
    return next((name for name, first, last in _SCRIPTS if first <= character <= last), "")


def _unspaced_words(text: str) -> Iterator[Word]:
    """Yields each stretch of a phrase that may be a word. They overlap."""
    korean, end = tuple(small_talk.KOREAN.split()), 0
    if patterns := [each for each in small_talk.UNSPACED.split() if each.split("(")[0] in text]:
        text = re.sub("|".join(patterns), " ", text)
    for script, characters in groupby(text, _script):
        phrase = "".join(characters)
        start, end, size = end, end + len(phrase), _WORD_LENGTHS.get(script, 0)
        if script == "hangul" and not phrase.startswith(korean):  # its start is its stem
            size = 2 if len(phrase) < 5 else 3
            phrase = phrase[:size]
        size = min(size, len(phrase))
        for at in range(len(phrase) - size + 1 if size > 1 else 0):
            if terms := query_words(phrase[at : at + size]):
                yield Word(terms, range(start + at, start + at + size))


@cache
def _english() -> frozenset[str]:
    return frozenset(stems(small_talk.ENGLISH))


@cache
def _spaced() -> dict[str, tuple[set[str], tuple[str, ...]]]:
    """Returns each language's whole words, and its starts of words."""
    lists = {name: text.split() for name, text in small_talk.SPACED.items()}
    return {
        name: (set(words), tuple(word[:-1] for word in words if word[-1] == "-"))
        for name, words in lists.items()
    }


@cache
def _stop_filters() -> dict[str, Callable[[str], list[str]]]:
    """Returns for each language a function that drops its articles, pronouns and the like."""
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer  # noqa: PLC0415 (heavy)

    return {
        name: TextAnalyzerBuilder(Tokenizer.whitespace())
        .filter(Filter.stopword(name))
        .build()
        .analyze
        for name in small_talk.TANTIVY_LANGUAGES
    }
