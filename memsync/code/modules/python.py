"""Python's imports: relative ones, and absolute ones from each folder that may be on the path."""

from __future__ import annotations

import sys
from functools import cache

from memsync.code.facts import Import
from memsync.code.modules.layout import Layout, folder_of, join, nearest, upwards

# Only where they are matters: each marks the top of a project.
MANIFESTS = ("pyproject.toml", "setup.cfg")
_FORMS = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
_SOURCES = ("src", "lib")


class Python:
    def __init__(self, layout: Layout):
        self._layout = layout
        self._find = cache(self._search)
        self._file = cache(self._file_at)
        self._roots = cache(self._roots_above)
        self._holders = cache(self._holding)
        self._installed = cache(self._installed_as)
        self._is_package = cache(self._has_init)

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        """`from pkg import name` names the submodule if there is one, and else the package."""
        folder, module, name = folder_of(path), imported.module, imported.name
        if name and name != "*":
            inner = module + name if module.endswith(".") else f"{module}.{name}"
            if found := self._find(folder, inner):
                return found
        return self._find(folder, module)

    def _search(self, folder: str, module: str) -> tuple[str, ...]:
        dotted = module.lstrip(".")
        stem = dotted.replace(".", "/")
        if dots := len(module) - len(dotted):
            base = join(folder, "../" * (dots - 1))
            return self._file(base, stem)
        top = dotted.partition(".")[0]
        if not (holders := self._holders(stem)):
            return ()
        standard = top in sys.stdlib_module_names
        for root in self._roots(folder):
            # A lone `types.py` is far more often in a namespace package than meant to shadow.
            if standard and not self._is_package(join(root, top)):
                continue
            if root in holders and (found := self._file(root, stem)):
                return found
        return () if standard else nearest(folder + "/", self._installed(top, stem))

    def _file_at(self, root: str, stem: str) -> tuple[str, ...]:
        base = f"{root}/{stem}".strip("/")
        forms = _FORMS if stem else _FORMS[::2]
        return self._layout.first((base + form).lstrip("/") for form in forms)

    def _has_init(self, folder: str) -> bool:
        return bool(self._file(folder, ""))

    def _is_project(self, folder: str) -> bool:
        return (
            not folder
            or self._layout.has(join(folder, "setup.py"))
            or any(join(folder, name) in self._layout.config_paths for name in MANIFESTS)
        )

    def _is_root(self, folder: str) -> bool:
        """Tells whether a folder may be on the path. A package is, if a project starts there."""
        return not self._is_package(folder) or self._is_project(folder)

    def _roots_above(self, folder: str) -> list[str]:
        places = [place for place in upwards(folder) if self._is_root(place)]
        return [root for place in places for root in (place, *(join(place, s) for s in _SOURCES))]

    def _installed_as(self, top: str, stem: str) -> list[str]:
        """Finds the module in other projects, which may be installed beside this one."""
        return [
            found
            for root in self._holders(stem)
            for found in self._file(root, stem)
            if self._is_project(root)
            or (root.rpartition("/")[2] in _SOURCES and self._is_project(folder_of(root)))
            or (self._is_package(join(root, top)) and not any(map(self._is_package, upwards(root))))
        ]

    def _holding(self, stem: str) -> set[str]:
        """Returns the folders from which the module can be imported."""
        tails = [stem + form for form in _FORMS]
        return {
            path.removesuffix(tail).removesuffix("/")
            for tail in tails
            for path in self._layout.ending(tail)
        }
