"""Finds the instruction files that an editor loads by itself, so hooks do not repeat them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from memsync.brain.entry import Entry
from memsync.brain.fences import marked
from memsync.brain.layers import layers_above
from memsync.brain.masking import masked_entry
from memsync.errors import MemsyncError
from memsync.instructions import front_matter
from memsync.instructions.formats import classify
from memsync.instructions.mentions import find
from memsync.instructions.placement import place
from memsync.instructions.promoted import SCOPE, comparable
from memsync.project.checkout import Checkout
from memsync.system.caches import read_text_cached

_CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
# By editor: the files of each folder from the root down, and the folders of rules there.
_LOADED_BY = {
    "claude": (_CLAUDE, (".claude/rules",)),
    "cursor": (("AGENTS.md",), (".cursor/rules",)),
    "codex": (("AGENTS.override.md", "AGENTS.md"), ()),
    "gemini": (("GEMINI.md",), ()),
    "vscode": (
        (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md"),
        (".github/instructions", ".claude/rules"),
    ),
    "copilot": (
        (".github/copilot-instructions.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"),
        (".github/instructions",),
    ),
    "opencode": (("AGENTS.md",), ()),
    "windsurf": (("AGENTS.md",), (".windsurf/rules", ".devin/rules")),
}
_FOLLOWS_INCLUDES = ("claude", "gemini")
_MAX_FILE_BYTES, _MAX_FILES, _MAX_INCLUDE_DEPTH = 4 << 20, 300, 4
_CODEX_MAX_BYTES = 32 << 10  # of all its files together
_MARK, _GENERATED = "<!-- memsync:", "<!-- memsync:generated"


class EditorFiles:
    """The files that one editor loads for a session in `folder`. They are read on first use."""

    def __init__(
        self, editor: str, checkout: Checkout, folder: str, touched: Iterable[str] = ()
    ) -> None:
        self._editor, self._above, self._touched = editor, layers_above(folder), tuple(touched)
        self._root, self._cache = checkout.root, checkout.cache

    def contain(self, entry: Entry) -> bool:
        """Says whether the assistant can read the entry, as it is now, in these files."""
        if entry.scope == "repo" and entry.source in self._texts:
            return True
        if entry.status != "active" or entry.disputed or not entry.text:
            return False
        if places := self._exported_headings.get(entry.id[:8]):
            return any(_export_is_current(masked_entry(entry), self._lines, at) for at in places)
        # It was imported from such a file, or one of them has the same section as its source.
        return f"\n{entry.text}\n" in self._joined_text

    @cached_property
    def _texts(self) -> dict[str, str]:
        """Maps each file's real path from the root to its text. Includes are followed."""
        texts: dict[str, str] = {}
        names, room = self._file_names(), _CODEX_MAX_BYTES if self._editor == "codex" else None
        for _ in range(_MAX_INCLUDE_DEPTH + 1):
            included: list[str] = []
            for name in names[: _MAX_FILES - len(texts)]:
                real = Path(os.path.realpath(self._root / name))
                if not real.is_relative_to(self._root):
                    continue
                if (name := real.relative_to(self._root).as_posix()) in texts:
                    continue
                try:
                    text = read_text_cached(real, _MAX_FILE_BYTES, name, self._cache)
                except MemsyncError:
                    continue
                if room is not None and (room := room - len(text.encode())) < 0:
                    # Codex cuts it, so only by their text do its sections count as loaded.
                    texts[""] = text.encode()[:room].decode(errors="ignore")
                    return texts
                texts[name] = text
                if self._editor in _FOLLOWS_INCLUDES and "@" in text:
                    included += (f"{real.parent}/{path}" for path in _includes(text))
            names = included
        return texts

    def _file_names(self) -> list[str]:
        files, folders = _LOADED_BY.get(self._editor, ((), ()))
        layers = ["."] if self._editor == "vscode" else self._above
        names: list[str] = []
        for layer in layers:
            existing = self._existing(layer, files)
            names += existing[:1] if self._editor == "codex" else existing
        if self._editor == "claude" and not names:
            names += (name for layer in layers for name in self._existing(layer, ("AGENTS.md",)))
        for folder in (f"{layer}/{folder}" for layer in layers for folder in folders):
            if Path(os.path.realpath(self._root / folder)).is_relative_to(self._root):
                for at, _, found in os.walk(self._root / folder):
                    paths = (os.path.relpath(f"{at}/{name}", self._root) for name in sorted(found))
                    names += (path for path in paths if classify(path.replace(os.sep, "/")))
        return names

    def _existing(self, layer: str, files: tuple[str, ...]) -> list[str]:
        return [f"{layer}/{name}" for name in files if os.path.isfile(self._root / layer / name)]

    @cached_property
    def _joined_text(self) -> str:
        """Joins the texts, except our own exports that the editor loads only for some paths."""
        texts = self._texts.items()
        kept = (t for name, t in texts if _GENERATED not in t or _is_unconditional(name, t))
        return "\n".join(["", *kept, ""])

    @cached_property
    def _lines(self) -> list[str]:
        return self._joined_text.split("\n") if _MARK in self._joined_text else []

    @cached_property
    def _exported_headings(self) -> dict[str, list[int]]:
        """Maps the start of each exported entry's id to the line numbers of its headings."""
        places: dict[str, list[int]] = {}
        for at, line in enumerate(self._lines):
            if line.startswith("#") and _MARK in line:
                places.setdefault(line.rpartition(_MARK)[2][:8], []).append(at)
        return places


def _export_is_current(entry: Entry, lines: list[str], heading: int) -> bool:
    """Says whether the text under a heading is the entry's as it is now, and no more than that."""
    rest, depth = comparable(entry.text), _heading_level(lines[heading])
    for at in range(heading + 1, len(lines)):
        line = lines[at]
        if rest.startswith(words := comparable(line)):
            rest = rest[len(words) - 1 :]
        elif not (at == heading + 2 and line.startswith(SCOPE)):
            return not rest.strip() and (
                0 < _heading_level(line) <= depth or line.startswith(_MARK)
            )
    return not rest.strip()


def _heading_level(line: str) -> int:
    return len(line) - len(line.lstrip("#"))


def _includes(text: str) -> list[str]:
    """Returns the paths that `@path` mentions outside code fences."""
    prose = ("" if before or after else line for line, before, after in marked(text))
    blocks = "\n".join(prose).split("\n\n")
    return [path for block in blocks if "@" in block for path in find(block) if "\0" not in path]


def _is_unconditional(name: str, text: str) -> bool:
    """Says whether an editor loads this file whatever the assistant is working on."""
    form = classify(name)
    placed = form and place(*form, front_matter.split(text)[0])
    return not placed or (placed.kind == "rule" and not placed.files)
