"""Recognises erased text where it is quoted, whatever its case, punctuation or escaping.

Nobody tells us which part of an entry was the secret. So we look for its sentences, for what was
edited out of it, for words that look like a credential, and for any three words in a row that are
not stop words, but not for its ordinary words by themselves.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from memsync.brain.secrets import find_secrets

PLACEHOLDER = "[erased]"

Phrase = tuple[str, ...]

_WORD = re.compile(r"[^\W_]+")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|[。！？]")
_NAMED_SECRET = re.compile(
    r"\b(?:pass(?:word|phrase)|secret|token|key|code|pin)\s*(?:is\s|[:=])\s*(\S+(?: \S+)?)(?:,|$)",
    re.I,
)
_STOP_WORDS = {
    *("the", "and", "for", "with", "from", "that", "this", "not", "are", "was", "has", "have"),
    *("you", "our", "all", "any", "use", "when", "then", "into", "before", "after", "must"),
}
_MIN_SENTENCE_WORDS, _WINDOW = 4, 8  # a longer sentence is also found by any run of 8 words
_MIN_PHRASE_LENGTH, _MIN_CODE_LENGTH, _MIN_RANDOM_LENGTH = 7, 6, 10


class ErasedText:
    """The phrases of erased revisions, for finding and redacting them in other text."""

    def __init__(self) -> None:
        self._phrases: dict[str, set[Phrase]] = defaultdict(set)  # by first word
        self._unmistakable: set[Phrase] = set()
        self._words: set[str] = set()
        self._lines: set[str] = set()

    def add(self, texts: Iterable[str], labels: Iterable[str], kept: Iterable[str]) -> None:
        """Adds one entry's erased texts, titles and tags, leaving out what is also in `kept`."""
        texts, labels, kept = set(texts), set(labels), set(kept)
        kept_text = " | ".join(f" {' '.join(words_of(text))} " for text in kept)
        kept_words = set(kept_text.split())
        lines = _lines(texts | labels) - _lines(kept)
        sure = {words for text in texts if len(words := words_of(text)) >= _MIN_SENTENCE_WORDS}
        likely = {words for text in texts if _length(words := words_of(text)) >= _MIN_PHRASE_LENGTH}
        for text in texts | labels:
            sure.update(words_of(text[found.start : found.end]) for found in find_secrets(text))
        for sentence in (part for line in lines for part in _SENTENCE_END.split(line)):
            words = words_of(sentence)
            sure.update((word,) for word in words if _is_code(word, _MIN_RANDOM_LENGTH))
            likely.update(_runs(words), _passphrases(words), _possible_passwords(sentence))
            for is_kept, group in groupby(words, kept_words.__contains__) if kept else ():
                if not is_kept and _length(run := tuple(group)) >= _MIN_PHRASE_LENGTH:
                    likely.add(run)
            self._words.update(set(words) - kept_words)
        for phrase in sure | likely:
            if phrase and f" {' '.join(phrase)} " not in kept_text:
                self._phrases[phrase[0]].add(phrase)
        self._unmistakable |= sure
        self._lines |= lines

    def is_in(self, text: str) -> bool:
        return any(self._matches(words_of(text)))

    def is_copied_in(self, text: str) -> bool:
        """Whether `text` surely has the secret, or is mostly made of erased text."""
        words, covered = words_of(text), set[int]()
        for start, end in self._matches(words):
            if words[start:end] in self._unmistakable:
                return True
            covered.update(range(start, end))
        return 2 * len(covered) > len(words)

    def shares_a_word(self, text: str) -> bool:
        return not self._words.isdisjoint(words_of(text))

    def shares_a_line(self, text: str) -> bool:
        return not self._lines.isdisjoint(_lines([text]))

    def redact(self, text: str, *, every_word: bool = False) -> str:
        """Puts a placeholder for each quotation or, with `every_word`, for each erased word."""
        words = words_of(text)
        hit = {at for start, end in self._matches(words) for at in range(start, end)}
        hit.update(at for at, word in enumerate(words) if every_word and word in self._words)
        places = [found.span() for found in _WORD.finditer(text)] if hit else []
        parts: list[str] = []
        done = 0
        for at in sorted(hit):
            start, end = places[at]
            if at - 1 not in hit or "\n" in text[done:start]:
                parts += text[done:start], PLACEHOLDER
            done = end
        return "".join(parts) + text[done:]

    def redact_all(self, value: Any) -> Any:
        """Redacts every string in nested lists and maps."""
        if isinstance(value, dict):
            return {name: self.redact_all(each) for name, each in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self.redact_all, value))
        return self.redact(value) if isinstance(value, str) else value

    def _matches(self, words: Phrase) -> Iterator[tuple[int, int]]:
        for start, word in enumerate(words):
            for phrase in self._phrases.get(word, ()):
                if words[start : start + len(phrase)] == phrase:
                    yield start, start + len(phrase)


def words_of(text: str) -> Phrase:
    return tuple(map(str.casefold, _WORD.findall(text)))


def _lines(texts: Iterable[str]) -> set[str]:
    return {line.strip() for text in texts for line in text.split("\n") if _WORD.search(line)}


def _length(words: Phrase) -> int:
    return sum(map(len, words))


def _runs(sentence: Phrase) -> Iterator[Phrase]:
    # Chinese and Japanese have no spaces, so that a whole clause counts as one word.
    if len(sentence) >= _MIN_SENTENCE_WORDS or not "".join(sentence).isascii():
        for start in range(max(len(sentence) - _WINDOW, 0) + 1):
            if _length(run := sentence[start : start + _WINDOW]) >= _MIN_PHRASE_LENGTH:
                yield run


def _passphrases(sentence: Phrase) -> Iterator[Phrase]:
    """Yields each three words in a row with no stop word among them, as in "purple monkey lamp"."""
    for run in zip(sentence, sentence[1:], sentence[2:], strict=False):
        if all(len(word) > 2 and word not in _STOP_WORDS for word in run):
            yield run


def _is_code(word: str, shortest: int) -> bool:
    return len(word) >= shortest and word.isascii() and any(map(str.isdigit, word))


def _possible_passwords(sentence: str) -> Iterator[Phrase]:
    """Yields words such as `hunter2` and `lime-heron-lamp`, and whatever follows "password is"."""
    if named := _NAMED_SECRET.search(sentence):
        yield words_of(named[1])
    for chunk in sentence.split():
        words, bare = words_of(chunk), chunk.strip(".,:;()`'\"")
        yield from ((word,) for word in words if _is_code(word, _MIN_CODE_LENGTH))
        is_odd = len(words) > 2 or bare.isupper() or _is_code(bare, _MIN_RANDOM_LENGTH)
        is_path_or_date = "/" in bare or "." in bare or not any(map(str.isalpha, bare))
        if is_odd and not is_path_or_date and len(bare) >= _MIN_RANDOM_LENGTH:
            yield words
