"""Keeps credentials that lie in the code out of a packet, which may go to any model's host."""

from __future__ import annotations

from memsync.brain.secrets import find_secrets
from memsync.code.facts import CALLABLE
from memsync.context.packet import Form
from memsync.context.tokens import estimate


def masked(chosen: Form) -> Form | None:
    """Never larger than it was. A function's body is left whole, since it is there to be edited."""
    if chosen.item.detail == "body" and chosen.item.kind in CALLABLE:
        return chosen
    text = chosen.text
    for found in reversed(list(find_secrets(text))):
        text = f"{text[: found.start]}…{text[found.end :]}"
    if text == chosen.text:
        return chosen
    item = chosen.item._replace(tokens=estimate(text), detail="signature")
    return Form(chosen.worth, item.tokens, text, item) if item.tokens <= chosen.tokens else None
