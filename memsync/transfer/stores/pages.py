"""Reads a Markdown page with YAML front matter, as ai-memory and Basic Memory write it."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from memsync.instructions import front_matter, markdown
from memsync.system.files import read_text
from memsync.transfer.stores.memory import MAX_FILE_SIZE, string, strings

_NEXT_KEY = re.compile(r"\n(?=\w)")
_NULLS = ("null", "~")


class MarkdownPage:
    def __init__(self, path: Path) -> None:
        self.path, self.body = path, read_text(path, MAX_FILE_SIZE, "it")
        self._blocks: list[tuple[str, front_matter.Fields]] = []
        for _ in range(2):  # a tool puts its own block above one that a model wrote
            fields, end = front_matter.split(self.body)
            if end:
                self._blocks.append((self.body[:end], fields))
                self.body = self.body[end:]
        self.keys = {key for _, fields in self._blocks for key in fields}

    @cached_property
    def front(self) -> dict[str, Any]:
        """The front matter. Keys are lower case, without `-` or `_`. Scalars are strings."""
        front: dict[str, Any] = {}
        for block, fields in reversed(self._blocks):
            inside = block.strip().partition("\n")[2].rpartition("\n")[0].replace("\xa0", " ")
            parsed: dict[str, Any] = {key: front_matter.scalar(fields, key) for key in fields}
            # A key at a time, as a colon in a title is enough to spoil the whole.
            for piece in _NEXT_KEY.split(inside):
                parsed |= {front_matter.plain(key): value for key, value in _yaml(piece).items()}
            if "tags" in fields and not parsed.get("tags"):  # YAML takes `#tag` for a comment
                parsed["tags"] = [tag for line in fields["tags"] for tag in line.split("#")[1:]]
            elif isinstance(parsed.get("tags"), str):
                parsed["tags"] = front_matter.items(fields, "tags")
            front |= {key: value for key, value in parsed.items() if value not in _NULLS}
        return front

    def word(self, key: str) -> str:
        """Returns a front matter value if it is a string, and otherwise ""."""
        value = self.front.get(key)
        return value.strip() if isinstance(value, str) else ""

    @cached_property
    def tags(self) -> list[str]:
        return [tag.lstrip("#").strip(", ") for tag in strings(self.front, "tags")]

    @property
    def is_ours(self) -> bool:
        """Whether `export --wiki` wrote it."""
        return any(key.startswith("memsync") for key in self.keys)

    @property
    def is_pinned(self) -> bool:
        return self.word("pinned").lower() in ("true", "yes", "on")

    def title_and_body(self) -> tuple[str, str]:
        """Returns the title, and the body without a first line that only repeats it."""
        title, body = " ".join(string(self.front, "title", "").split()), self.body
        for line in markdown.scan(body):
            if line.role == markdown.HEADING and line.level == 1:
                title = title or line.heading
                if line.heading == title and not body[: line.start].strip():
                    body = body[line.end :]
                break
        return title or self.path.stem, body


def _yaml(text: str) -> dict[str, Any]:
    with suppress(yaml.YAMLError, RecursionError, ValueError):
        events = yaml.parse(text, yaml.BaseLoader) if "*" in text else ()
        if not any(isinstance(each, yaml.AliasEvent) for each in events):  # aliases can explode
            parsed = yaml.load(text, yaml.BaseLoader)
            return parsed if isinstance(parsed, dict) else {}
    return {}
