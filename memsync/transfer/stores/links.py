"""Turns the wikis' links by path, permalink or file name into links that resolve here."""

from __future__ import annotations

import posixpath
import re
import unicodedata
from collections import defaultdict
from urllib.parse import unquote

from memsync.instructions import markdown

_MAX_SUFFIX_PARTS = 8  # of a path, in parts, by which a link may name it
_LINK = re.compile(
    r"(?P<code>``[^`\n]*+``|`[^`\n]*+`)"
    r"|\[\[(?P<target>[^\[\]|\n]{1,500}+)(?:\|(?P<label>[^\[\]\n]{0,500}+))?\]\]"
    r"|(?<!!)\[(?P<words>[^\[\]|\n]{1,500}+)\]\((?P<url>[^()\s:]{1,500}+)\)"
)


def slug(name: str) -> str:
    name = unicodedata.normalize("NFC", name).casefold().strip().removesuffix(".md")
    return "/".join("-".join(re.findall(r"[^\W_]+", part)) for part in name.split("/")).strip("/")


class LinkTargets:
    """The pages that a link may mean. A name that several have means none of them."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        self._titles: dict[str, set[str]] = defaultdict(set)

    def add(self, source: str, title: str, entry: str) -> None:
        store, path = _parts(source)
        self._titles[title].add(entry)
        self._ids[store, "path", slug(path)].add(entry)
        self._ids[store, "title", slug(title)].add(entry)
        parts = slug(path).split("/")
        for start in range(max(1, len(parts) - _MAX_SUFFIX_PARTS), len(parts)):
            self._ids[store, "end", "/".join(parts[start:])].add(entry)

    def rewritten(self, source: str, text: str) -> str:
        """Returns the text with each link to a known page changed to that entry's id."""
        store, path = _parts(source)

        def link(found: re.Match[str]) -> str:
            name = (found["target"] or unquote(found["url"] or "")).strip()
            bare = name.removeprefix("memory://").partition("#")[0]
            if found["code"] or (found["url"] and not bare.lower().endswith(".md")):
                return found[0]
            near = posixpath.normpath(posixpath.join(posixpath.dirname(path), bare))
            tries = [(store, "title", name), *((store, how, bare) for how in ("path", "title"))]
            tries.insert(0 if found["url"] else len(tries), (store, "path", near))
            tries.append((store, "end", bare))
            if store.startswith("ai-memory:") and ":" in bare:  # a page of another project
                project, _, inner = bare.partition(":")
                tries.append((f"ai-memory:{project.rpartition('/')[2]}", "path", inner))
            matches = (self._ids.get((where, how, slug(what))) for where, how, what in tries)
            ids = next(filter(None, matches), set())
            if len(ids) != 1 or not bare or (found["target"] and ids == self._titles.get(name)):
                return found[0]
            return f"[[{min(ids)}|{found['label'] or found['words'] or name}]]"

        pieces: list[str] = []
        done = 0
        for line in markdown.scan(text) if "[" in text else ():
            if line.role != markdown.CODE:
                pieces += text[done : line.start], _LINK.sub(link, text[line.start : line.end])
                done = line.end
        return "".join([*pieces, text[done:]])


def _parts(source: str) -> tuple[str, str]:
    """Splits a source into its store, within which links hold, and the page's path in it."""
    store, _, path = source.partition("/" if source.startswith("ai-memory:") else ":")
    return store, path
