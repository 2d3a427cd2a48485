"""Decides whether an entry is relevant enough to a prompt to be sent unasked.

A search always has a best match, but here the usual answer is none, so shared words must be
distinctive. One is enough if it names the entry's subject. Otherwise they must be a fair part of
the prompt or the entry, and more than chance would bring.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache

from memsync.brain.entry import Entry
from memsync.search.analysis import query_words, stems, terms

_CHARS_AT_EACH_END = 1000  # the request comes before or after whatever is pasted
_MAX_WORDS = 64
_FEW_WORDS = 3  # in a prompt of no more words, one shared word can be enough
_COMMON_SHARE = 0.2  # of all entries
_MIN_SHARED = 0.2  # of the prompt's words, or of the entry's if it has fewer
_LONG_ENTRY_TERMS = 60  # with more, two words in common are no surprise
_MAX_CHANCE_MATCHES = 6  # entries that may be expected to share as much
_MIN_TOTAL = 50  # entries; in fewer, every word looks commoner than it is
_OPENING_WORDS = 3  # a sentence mostly names its subject within so many distinctive words
_MAX_REQUEST_WORDS = 20  # in a longer prompt, some subject always comes up
# What people say to an assistant whatever the subject. With few entries, counts cannot show that.
_FILLER = """
    add after again ahead all also always anything approach back bad because before better both bug
    change check code continue create day different doesn don done each else even every everything
    explain file find fine first fix function get give go going good got great happen hello help hey
    hi implement instead issue just keep know last let like line little look make many maybe mean
    more most much must need never new next no not nothing now off ok okay old once one only other
    out over please problem proceed put really remove right run same say see seem show some
    something start still stop sure take tell thank thing think through time today too try two undo
    up update use very want way well while without work write wrong yes yet
"""


class Prompt:
    """A prompt's distinctive words. `holders` says how many of the `total` entries have a term."""

    def __init__(self, text: str, holders: Callable[[str], int], total: int) -> None:
        if len(text) > 2 * _CHARS_AT_EACH_END:
            text = f"{text[:_CHARS_AT_EACH_END]} {text[-_CHARS_AT_EACH_END:]}"
        self._total = max(total, _MIN_TOTAL)
        self._names = set(filter(_is_name, map(_name_in, text.split())))
        words: dict[frozenset[str], None] = {}  # a name counts once, however many parts it has
        distinctive, filler, known = (
            query_words(text, stop_words=False),
            _filler(),
            dict[str, str](),
        )
        for chunk in dict.fromkeys(text.split()):
            found = query_words(chunk)
            own = [t for t in found if t in distinctive and t not in filler and _is_word(t)]
            groups = [own] if chunk.isascii() else [[term] for term in own]
            words.update((frozenset(group), None) for group in groups if group)
            known.update((term, found[term]) for term in own)
        ends = list(words)
        del ends[_MAX_WORDS // 2 : -_MAX_WORDS // 2]
        counts = {term: holders(term) for term in set().union(*ends)}
        most = max(2 * _FEW_WORDS, _COMMON_SHARE * total)
        self._entry_counts = {term: count for term, count in counts.items() if 0 < count <= most}
        self._words = [word for word in ends if any(counts[term] <= most for term in word)]
        self.query = " ".join(sorted(known[term] for term in self._entry_counts))

    def is_about(self, entry: Entry) -> bool:
        labels = " ".join((entry.title or "", entry.key or "", *entry.tags))
        texts = {entry.text, *(version.text for version in entry.versions)}
        own = set(terms(" ".join((labels, *texts))))
        shared = own & self._entry_counts.keys()
        if self._names and not self._names.isdisjoint(map(_name_in, entry.text.split())):
            return True
        rarest = {
            min(word & shared, key=lambda term: (self._entry_counts[term], term))
            for word in self._words
            if word & shared
        }
        count, asked = len(rarest), len(self._words)
        # Not a section of an instruction file, whose headings are words such as "Pages".
        if entry.scope != "repo" and asked <= _MAX_REQUEST_WORDS:
            rare = {term for term in shared if self._entry_counts[term] <= _MAX_CHANCE_MATCHES}
            if rare and not rare.isdisjoint(_subject(entry, labels, own)):
                return True
        is_long = len(own) > _LONG_ENTRY_TERMS and rarest.isdisjoint(terms(labels))
        needed = 1 + (asked > _FEW_WORDS) + is_long
        if count < max(needed, _MIN_SHARED * min(asked, len(own))):
            return False
        chance = math.prod(self._entry_counts[term] / self._total for term in rarest)
        return chance * math.comb(asked, count) * self._total <= _MAX_CHANCE_MATCHES


def _subject(entry: Entry, labels: str, own: set[str]) -> set[str]:
    """Returns the terms of an entry's labels and, if it is short, of its opening and its names."""
    subject = set(terms(labels))
    if len(own) <= _LONG_ENTRY_TERMS:
        chunks, opening = entry.text.split(), 0
        for before, chunk in zip([".", *chunks], chunks, strict=False):
            is_capital = chunk != chunk.lower() and before[-1] not in ".:!?-*#"
            if opening < _OPENING_WORDS or is_capital or chunk.startswith("`"):
                found = query_words(chunk, stop_words=False).keys() - _filler()
                subject |= found
                opening += any(map(_is_word, found))
    return subject


def _name_in(chunk: str) -> str:
    """Returns the name in a word: `orders.ts` for "(src/orders.ts:12)"."""
    return chunk.rpartition("/")[2].strip(".,:;!?()\"'`*").partition(":")[0]


def _is_name(word: str) -> bool:
    """Returns whether a word is spelled as code: `orders.ts` or `getUser`, but not "GitHub"."""
    is_joined = "_" in word or "." in word or (word[:1].islower() and not word.islower())
    return word.isascii() and len(word) > 5 and is_joined


def _is_word(term: str) -> bool:
    return len(term) > 1 and not (term.isdigit() and len(term) < 3)


@cache
def _filler() -> frozenset[str]:
    return frozenset(stems(_FILLER))
