"""What retrieval is measured beside. Nothing here uses memsync's own search."""

import math
import re
from collections import Counter, defaultdict
from functools import cache

from py_rust_stemmers import SnowballStemmer

from memsync.context.tokens import estimate_tokens

# The best of six settings tried on click, ripgrep, zod and cobra; all were within a point.
K1, B, NAME_WEIGHT, FILE_WEIGHT = 1.2, 0.75, 4, 2

_WORD = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_STOP_WORDS = frozenset(
    _WORD.findall("a an and are as at be by for from in is it of on or that the this to when with")
)
_STEMMER = SnowballStemmer("english")


class Bm25:
    def __init__(self, pieces, counts, terms):
        """`counts` gives a piece's terms with their weights, and `terms` a query's."""
        self._pieces, self._terms = pieces, terms
        self._postings = defaultdict(list)
        bags = [counts(piece) for piece in pieces]
        average = sum(bag.total() for bag in bags) / len(bags)
        for number, bag in enumerate(bags):
            damping = K1 * (1 - B + B * bag.total() / average)
            for term, count in bag.items():
                self._postings[term].append((number, count / (count + damping)))

    def __call__(self, query):
        """The pieces that match, best first."""
        scores = Counter()
        for term in dict.fromkeys(self._terms(query)):
            having = self._postings[term]
            rarity = math.log(1 + (len(self._pieces) - len(having) + 0.5) / (len(having) + 0.5))
            for number, weight in having:
                scores[number] += rarity * weight
        return [self._pieces[number] for number, _ in scores.most_common()]


def plain(pieces):
    def words(text):
        return _WORD.findall(text.lower())

    return Bm25(pieces, lambda piece: Counter(words(f"{piece.comment}\n{piece.text}")), words)


def tuned(pieces):
    """Identifiers whole and split, stemmed, with the symbol's and the file's name weighted."""

    def counts(piece):
        folder, _, file = piece.path.rpartition(".")[0].rpartition("/")
        text = _stems(f"{folder}\n{piece.comment}\n{piece.text}")
        return Counter(text + _stems(piece.name) * NAME_WEIGHT + _stems(file) * FILE_WEIGHT)

    return Bm25(pieces, counts, _stems)


def _stems(text):
    return [stem for word in _WORD.findall(text) for stem in _word_stems(word)]


@cache
def _word_stems(word):
    forms = dict.fromkeys(form.lower() for form in (word, *_PART.findall(word)))
    return [_STEMMER.stem_word(form) for form in forms if form not in _STOP_WORDS]


@cache
def cost(piece):
    """With a line that says where it is from, as each item of a packet has."""
    return estimate_tokens(f"## {piece.path}:{piece.start_line}-{piece.end_line}\n{piece.text}\n")


def fill(ranked, budget):
    """Best first, passing over what does not fit and what is already there."""
    chosen = []
    for piece in ranked:
        if cost(piece) <= budget and not any(_holds(other, piece) for other in chosen):
            budget += sum(cost(other) for other in chosen if _holds(piece, other)) - cost(piece)
            chosen = [other for other in chosen if not _holds(piece, other)] + [piece]
    return chosen


def _holds(outer, inner):
    within = outer.start_line <= inner.start_line and inner.end_line <= outer.end_line
    return within and outer.path == inner.path
