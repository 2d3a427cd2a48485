"""Java's and Kotlin's imports: a package is a path of folders, and a class a file in it."""

from __future__ import annotations

from functools import cache

from memsync.code.facts import Import
from memsync.code.modules.layout import Layout, distance, folder_of, nearest

_SUFFIXES = (".java", ".kt", ".scala")


class Jvm:
    def __init__(self, layout: Layout):
        self._layout = layout
        self._classes = cache(self._holding)
        self._packages = cache(self._folders)

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        dotted = ".".join(part for part in (imported.module, imported.name) if part and part != "*")
        if classes := self._classes(dotted):
            return nearest(path, classes)
        if imported.name != "*" or not (folders := self._packages(dotted)):
            return ()
        # A package is often split between sources and their tests.
        best = min(folders, key=lambda f: ("/test/" in f"/{f}/", distance(path, f + "/")))
        return tuple(file for file in self._layout.inside(best) if file.endswith(_SUFFIXES))

    def _holding(self, dotted: str) -> list[str]:
        """Finds a class's files. A nested class or static member is in the outer class's file."""
        tail = dotted.replace(".", "/")
        while "/" in tail:
            if found := [p for suffix in _SUFFIXES for p in self._layout.ending(tail + suffix)]:
                return found
            tail = folder_of(tail)
        return []

    def _folders(self, dotted: str) -> list[str]:
        tail = "/" + dotted.replace(".", "/")
        named = self._layout.folders_named(dotted.rpartition(".")[2])
        return [folder for folder in named if f"/{folder}".endswith(tail)]
