"""Gives each entry's page a path that people can read and every file system can hold."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from itertools import chain, count

from memsync.brain.state import Fields
from memsync.brain.view import Row
from memsync.instructions.formats import classify
from memsync.log.codec import digest

# A new page gets its folder's first kind. Any kind that is not here goes with the notes.
FOLDERS = {
    "decisions": ("decision",),
    "gotchas": ("gotcha", "warning"),
    "concepts": ("concept", "pattern"),
    "procedures": ("procedure", "tool"),
    "rules": ("rule", "preference", "identity"),
    "notes": ("note",),
}
_FOLDER_OF = {kind: folder for folder, kinds in FOLDERS.items() for kind in kinds}
_MAX_LENGTH, _MAX_BYTES = 60, 150
# What Windows forbids, what has a meaning in a link, and what cannot be seen.
_UNSAFE = re.compile(
    r'[<>:"/\\|?*#^\[\]`%\x00-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff]'
)
_WINDOWS_DEVICE = re.compile(
    r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]) *+(?=\.|$)", re.I
)
_ENDING = re.compile(r"\.(?=md$)", re.I)  # `[[README.md]]` would mean the page `README`


def paths_of(rows: Iterable[Row]) -> dict[str, str]:
    """Returns each page's path, by entry id.

    Links name no folder, so no two pages share a name. The oldest has the plain one.
    """
    paths, taken = {}, {"index"}
    for row in sorted(rows, key=lambda row: (row.created, row.id)):
        stem = stem_of(row.state)
        mark = row.id[:8] if row.id.isalnum() else digest("wiki", row.id.encode(), 4).hex()
        choices = chain([stem, f"{stem} ({mark})"], (f"{stem} ({mark} {n})" for n in count(2)))
        # An editor would obey a page called AGENTS.md.
        name = next(n for n in choices if fold_name(n) not in taken and not classify(n + ".md"))
        taken.add(fold_name(name))
        paths[row.id] = f"{_FOLDER_OF.get(row.state['kind'], 'notes')}/{name}.md"
    return paths


def stem_of(state: Fields) -> str:
    """Makes a file name, without its ending, from an entry's title or first line."""
    lines = (state.get("title", ""), *state["text"][:1000].split("\n"))
    words = (" ".join(_UNSAFE.sub(" ", line).split()).strip(". -") for line in lines)
    line = next(filter(None, words), "Untitled")
    stem = line[:_MAX_LENGTH].encode()[:_MAX_BYTES].decode(errors="ignore")
    if stem != line and " " in stem[_MAX_LENGTH // 2 :]:
        stem = stem.rpartition(" ")[0]
    stem = _ENDING.sub(" ", stem.rstrip(". "))
    device = _WINDOWS_DEVICE.match(stem)
    return f"{device[0]}_{stem[device.end() :]}" if device else stem


def link_name(path: str) -> str:
    """Returns what a link calls the page at `path`."""
    name = path.rpartition("/")[2]
    return unicodedata.normalize("NFC", name[:-3] if name.lower().endswith(".md") else name)


def fold_name(name: str) -> str:
    """Returns a key that is equal for names that Windows or macOS treat as one."""
    return unicodedata.normalize("NFKD", name.upper().casefold())
