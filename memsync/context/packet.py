"""A packet, its items, and the forms in which an item is offered for it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from memsync.brain.secrets import masked
from memsync.brain.value import Value
from memsync.context.tokens import estimate


class Item(Value):
    type: str  # entry, symbol or skeleton
    tokens: int
    reason: str
    detail: str  # body or signature for code; full or summary for an entry
    id: str | None = None
    path: str | None = None
    name: str | None = None
    kind: str | None = None
    start_line: int | None = None
    end_line: int | None = None
    doubtful: str | None = None  # what an entry names that the code lacks
    weight: float | None = None  # by which a policy multiplied its worth

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_json().items() if value is not None}


class Rule(Value):
    type: str  # item, reason or folder
    subject: str
    weight: float  # 0 suppresses


class Steered(Value):
    """A policy, and those of its rules that bore on what was offered for a packet."""

    version: int
    rules: tuple[Rule, ...]


class Packet(Value):
    id: str
    text: str
    tokens: int
    budget: int
    mode: str  # keyword or hybrid
    items: tuple[Item, ...]
    warnings: tuple[str, ...]
    policy: Steered | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in super().to_json().items() if value is not None}


class Form(NamedTuple):
    worth: float
    tokens: int
    text: str
    item: Item


Offer = Sequence[Form]  # at most one of them goes in


def form(worth: float, text: str, **item: Any) -> Form:
    """All of a packet's text is made here, so it is masked before it is counted."""
    tokens = estimate(text := masked(text))
    return Form(worth, tokens, text, Item(tokens=tokens, **item))
