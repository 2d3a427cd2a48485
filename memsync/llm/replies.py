"""Parses a model's untrusted reply, and checks it against the text that the model was shown."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any

from memsync.brain.entry import clipped
from memsync.brain.secrets import find_secrets, masked
from memsync.brain.state import checked
from memsync.errors import MemsyncError
from memsync.llm.client import LanguageModel
from memsync.llm.failures import UnusableReply
from memsync.search.claims import read

MAX_ITEMS = 20
_MAX_REPLY_CHARS, _MAX_JSON_STARTS = 100_000, 500
_JSON_START = re.compile(r"[\[{]")
_NUMBER = re.compile(r"\d+(?:\.\d+)*")
_THOUSANDS = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
_LIST_NUMBER = re.compile(r"^ {0,8}\d{1,2}[.)] ", re.MULTILINE)


def ask_for_items(
    model: LanguageModel, system: str, prompt: str
) -> tuple[list[Any], UnusableReply | None]:
    """Asks the model, and returns the complete items of its reply and the reply's fault, if any."""
    try:
        reply = model.ask(system, prompt)
    except UnusableReply as fault:
        return items_in(fault.text)[0], fault
    items, says_none = items_in(reply)
    if items or says_none:
        return items, None
    return [], UnusableReply(
        f"is not the JSON that was asked for: {describe_item({'text': reply})}"
    )


def items_in(reply: str) -> tuple[list[Any], bool]:
    """Returns the JSON items found anywhere in a reply, and whether it had an empty list."""
    text = reply.rpartition("</think>")[2][:_MAX_REPLY_CHARS]
    if text.lstrip().startswith("<think>"):  # it never got past its drafts
        return [], False
    decoder = json.JSONDecoder(strict=False)
    items: list[Any] = []
    at, says_none, is_broken = 0, False, False
    for _ in range(_MAX_JSON_STARTS):
        if not (start := _JSON_START.search(text, at)):
            break
        try:
            value, at = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):  # what is inside it may still be whole
            at, is_broken = start.end(), is_broken or start[0] == "{"
            continue
        if isinstance(value, dict):
            lists = (each for each in value.values() if isinstance(each, list))
            value = [value] if "text" in value else value.get("entries", next(lists, None))
        if isinstance(value, list):
            says_none = says_none or not (value or is_broken)
            items += value if any(isinstance(each, dict) for each in value) else []
    return items, says_none


def checked_text(item: Any, longest: int) -> str:
    text = item.get("text") if isinstance(item, dict) else None
    if not isinstance(text, str) or not text.strip():
        raise refusal("it has no text")
    if len(text) > longest:
        raise refusal(f"it is longer than {longest:,} characters")
    if any(find_secrets(text)):
        raise refusal("it holds what looks like a credential")
    return str(checked(text=text)["text"])


def describe_item(item: Any) -> str:
    """Returns the start of an item's text, masked and quoted, for a message."""
    text = item.get("text") if isinstance(item, dict) else None
    if not isinstance(text, str):
        return "an item"
    line = " ".join(masked(text.encode(errors="replace").decode()).split())
    return f'"{clipped(line, 60)}"'


def numbers(text: str) -> set[str]:
    return set(_NUMBER.findall(_THOUSANDS.sub("", _LIST_NUMBER.sub("", text))))


def refuse_numbers(verb: str, found: set[str]) -> None:
    if found:
        raise refusal(f"it {verb} the number {short_list(sorted(found))}")


def is_grounded(text: str, source: str) -> bool:
    """Returns whether at least half of the text's words are in the source."""
    terms = set(read(text).terms)
    return 2 * len(terms.intersection(read(source).terms)) >= len(terms)


def short_list(words: Sequence[str]) -> str:
    return clipped(", ".join(words), 200)


def refusal(cause: str) -> MemsyncError:
    """Returns the error for an item that is skipped."""
    return MemsyncError("model_reply", cause, "try again")
