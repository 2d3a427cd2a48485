"""Where a query's best matches can be, so that its long lists need not be read through.

A term has a list for each of its impacts, and a document is in at most one of them. So a document
that is in none of the first lists of a plan scores at most the best of each term's later ones.
"""

from collections.abc import Iterator, Mapping

Postings = tuple[int, int, str]  # the score that it gives, its length, and its name


class Plan:
    """The lists, in the order that lowers the ceiling over the later ones most cheaply."""

    def __init__(self, by_term: Mapping[str, list[Postings]]) -> None:
        steps = []
        self.sizes: dict[str, int] = {}
        self._best: dict[str, int] = {}
        for term, lists in by_term.items():
            lists.sort(reverse=True)
            price, size = 0.0, 0
            for each, below in zip(lists, [*(each[0] for each in lists[1:]), 0], strict=False):
                price = max(price, each[1] / (each[0] - below))  # a term's best comes first
                steps.append((price, -each[0], each, term, below))
                size += each[1]
            if lists:
                self.sizes[term], self._best[term] = size, lists[0][0]
        steps.sort()
        self._steps = [step[2:] for step in steps]
        self.lists = [step[2] for step in steps]
        self.postings = sum(self.sizes.values())

    def first(self, postings: int) -> tuple[int, int]:
        """How many lists hold about that many postings, and the most that a later one leads to."""
        ceiling, read = sum(self._best.values()), 0
        for count, ((score, length, _), _, below) in enumerate(self._steps):
            if read + length > postings and read >= postings / 3:
                return count, ceiling
            ceiling, read = ceiling - score + below, read + length
        return len(self._steps), 0

    def cover(self, least: int) -> Iterator[tuple[Postings, list[str]]]:
        """Whatever scores that much is in one of these lists, and has the terms given with it."""
        best = dict(self._best)
        slack = sum(best.values()) - least
        for each, term, below in self._steps:
            if slack < 0:
                return
            yield each, [other for other, most in best.items() if most > slack and other != term]
            best[term], slack = below, slack - each[0] + below
