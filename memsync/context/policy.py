"""Applies a learned policy to the offers for one packet."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping

from memsync.brain.entry import Entry
from memsync.code.view import CodeView
from memsync.context.credit import credit_of, symbol_subject
from memsync.context.packet import Form, Offer

Key = tuple[str, str]  # a rule's type (item, reason or folder) and its subject
Weights = Mapping[Key, float]  # an item's is 0, which suppresses it


class Steering:
    """Multiplies the worth of each form by its weights, and drops the suppressed forms."""

    def __init__(self, weights: Weights, view: CodeView, entries: Mapping[str, Entry]) -> None:
        self._weights, self._view, self._entries = weights, view, entries
        self.seen: set[Key] = set()  # the keys of every unprotected form that was offered

    def offers(self, offered: Iterable[Offer]) -> list[Offer]:
        weighed = ([f for f in map(self._weighted, offer) if f] for offer in offered)
        return [offer for offer in weighed if offer]

    def entries(
        self, offered: list[Offer], choose: Callable[[list[Offer]], list[Form]]
    ) -> list[Form]:
        """Chooses entries by their weights, unless that would drop or shorten a protected one."""
        plain, steered = choose(offered), choose(self.offers(offered))
        protected = (each for each in plain if not self._keys(each))
        if all(each in steered for each in protected):
            return steered
        return [each for each in plain if self._weighted(each)]

    def suppresses(self, path: str, qualified: str) -> bool:
        return ("item", symbol_subject(path, qualified)) in self._weights

    def _keys(self, form: Form) -> tuple[Key, ...]:
        credit = credit_of(form.item, self._view, self._entries)
        return () if credit.is_protected else credit.keys

    def _weighted(self, form: Form) -> Form | None:
        self.seen.update(keys := self._keys(form))
        weight = math.prod(self._weights.get(key, 1) for key in keys)
        if weight in (0, 1):
            return form if weight else None
        item = form.item._replace(weight=round(weight, 2))
        return form._replace(worth=form.worth * weight, item=item)
