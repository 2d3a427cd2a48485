"""Parses and renders one page. Other programs restyle front matter, so only its values count."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import yaml

from memsync.brain.state import State, changed, checked, field, tidy_text
from memsync.errors import MemsyncError
from memsync.instructions.document import normalized
from memsync.log.codec import digest, pack

EDITABLE = (
    *("title", "kind", "layer", "key", "mode", "tags", "files"),
    *("pinned", "locked", "confidence"),
)
_LISTS = ("tags", "files", "memsync-links")
_OWN_KEYS = {
    *EDITABLE,
    *("id", "disputed", "author", "via", "created", "updated"),
    *("memsync-team", "memsync-revision", "memsync-links", "memsync-checksum"),
}
_FLAGS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_NULLS = ("", "~", "null")
_MAX_DEPTH = 20  # the YAML scanner slows down with the square of the depth

_OPENING = re.compile(r"\s*+---[ \t]*+\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*+$", re.MULTILINE)
_PLAIN = re.compile(r"[A-Za-z][\w ./-]*+(?<! )", re.ASCII)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

Values = dict[str, Any]  # each a string or a tuple of them; empty ones are left out


class Page(NamedTuple):
    values: Values
    text: str
    others: str = ""  # the properties that are not ours, as YAML

    @property
    def checksum(self) -> str:
        """A hash of everything that an edit can change."""
        content = [self.values.get("id"), self.text, *map(self._parsed, EDITABLE)]
        return digest("wiki", pack(content), 8).hex()

    @property
    def is_edited(self) -> bool:
        return self.checksum != self.values.get("memsync-checksum")

    def applied_to(self, base: State) -> State:
        """Returns `base` with the page's edits. Unchanged values are kept, even unknown ones."""
        before = Page(values_of(base), "")
        state = dict(base)
        for name in EDITABLE:
            value = self._parsed(name)
            if value != before._parsed(name):
                if value is not None:
                    state |= checked(**{name: value})
                elif name not in ("kind", "layer"):
                    del state[name]
        return changed({}, **state)

    def _parsed(self, name: str) -> Any:
        value = self.values.get(name)
        if value is None:
            return None
        if name in _LISTS:
            return sorted(set(value))
        if name in ("pinned", "locked"):
            return _FLAGS.get(value.lower(), value) or None
        if name == "confidence":
            with suppress(ValueError):
                return None if float(value) == 1 else float(value)
        return value


def values_of(state: State) -> Values:
    """Returns an entry's editable fields, as a page has them."""
    values = {name: state.get(name) for name in EDITABLE}
    values |= {name: "true" for name in ("pinned", "locked") if field(state, name)}
    values["pinned"] = values["pinned"] or "false"
    values["confidence"] = f"{field(state, 'confidence') / 100:g}"
    return {name: value for name, value in values.items() if value}


def render(page: Page) -> str:
    lines = []
    for name, value in page.values.items():
        if name in _LISTS:
            lines += [f"{name}:", *(f"  - {_quoted(item)}" for item in value)]
        elif name in ("pinned", "locked", "disputed", "confidence", "created", "updated"):
            lines.append(f"{name}: {value}")
        else:
            lines.append(f"{name}: {_quoted(value)}")
    return "---\n{}\n{}---\n\n{}\n".format("\n".join(lines), page.others, page.text)


def parse(text: str, name: str) -> Page:
    text = normalized(text, name)
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return Page({}, tidy_text(text))
    values: Values = {}
    others: list[yaml.Event] = []
    try:
        for key, events in _properties(text[opening.end() : closing.start()]):
            if (label := key.value.lower()) not in _OWN_KEYS:
                others += key, *events
            elif label in values:
                raise yaml.YAMLError(f"{label} is there twice")
            elif value := _value(label, events):
                values[label] = value
        rest = _emitted(others) if others else ""
    except yaml.YAMLError as error:
        cause = " ".join(str(getattr(error, "problem", error)).split())
        if mark := getattr(error, "problem_mark", None):
            cause += f" (line {text.count(chr(10), 0, opening.end()) + mark.line + 1})"
        raise MemsyncError(
            "invalid", f"{name} has front matter that cannot be read: {cause}", "correct its YAML"
        ) from None
    return Page(values, tidy_text(text[closing.end() :]), rest)


def _properties(source: str) -> Iterator[tuple[yaml.ScalarEvent, list[yaml.Event]]]:
    """Yields each key with its value's YAML events.

    With events and not objects, `tags: [no, 1.10]` stays words, and aliases cannot multiply.
    """
    depth, key, events = 0, None, []
    for event in yaml.parse(source, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        if not depth:
            if isinstance(event, yaml.MappingStartEvent):
                depth = 1
            elif isinstance(event, yaml.NodeEvent):
                raise yaml.YAMLError("it is not a list of names and values")
            continue
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH or isinstance(event, yaml.AliasEvent):
            raise yaml.YAMLError("it is nested too deeply, or has a value that starts with *")
        if key:
            events.append(event)
            if depth == 1:
                yield key, events
                key, events = None, []
        elif isinstance(event, yaml.ScalarEvent):
            key = event
        elif depth:
            raise yaml.YAMLError("a name is not plain text")


def _value(name: str, events: list[yaml.Event]) -> str | tuple[str, ...]:
    scalars = [event for event in events if isinstance(event, yaml.ScalarEvent)]
    words = [each.value for each in scalars if each.style or each.value.lower() not in _NULLS]
    if len(events) == 1:
        if name == "tags":
            return tuple(tag for word in words for part in word.split(",") if (tag := part.strip()))
        return tuple(filter(None, words)) if name in _LISTS else "".join(words)
    if name not in _LISTS:
        raise yaml.YAMLError(f"{name} must be one value")
    if len(events) != len(scalars) + 2 or not isinstance(events[0], yaml.SequenceStartEvent):
        raise yaml.YAMLError(f"{name} must be a plain list")
    return tuple(filter(None, words))


def _emitted(events: list[yaml.Event]) -> str:
    opening = yaml.MappingStartEvent(None, None, True, flow_style=False)
    before = yaml.StreamStartEvent(), yaml.DocumentStartEvent(), opening
    after = yaml.MappingEndEvent(), yaml.DocumentEndEvent(), yaml.StreamEndEvent()
    text: str = yaml.emit([*before, *events, *after], allow_unicode=True)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _quoted(value: str) -> str:
    """Quotes a value by our own rules, so that the bytes do not depend on a library's version."""
    if _PLAIN.fullmatch(value) and value.lower() not in (*_FLAGS, *_NULLS, "y", "n"):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
