"""The languages that name files almost by their paths: C and C++, Ruby, and PHP."""

from __future__ import annotations

from functools import cache, cached_property

from memsync.code.configs import strings, table
from memsync.code.facts import Import
from memsync.code.modules.layout import Layout, folder_of, join, nearest, upwards

# An import does not say whether it stood in angle brackets.
_STANDARD = frozenset(
    {"assert", "ctype", "errno", "fcntl", "float", "limits", "locale", "math", "memory", "poll"}
    | {"pthread", "regex", "signal", "stddef", "stdint", "stdio", "stdlib", "string", "strings"}
    | {"threads", "time", "unistd", "windows"}
)


class Includes:
    """Resolves `#include`. The compiler's search path is unknown, so the nearest match wins."""

    def __init__(self, layout: Layout):
        self._layout = layout
        self._find = cache(self._search)

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        return self._find(folder_of(path), imported.module)

    def _search(self, folder: str, header: str) -> tuple[str, ...]:
        fitting = () if header.removesuffix(".h") in _STANDARD else self._layout.ending(header)
        return self._layout.first([join(folder, header)]) or nearest(folder + "/", fitting)


class Ruby:
    def __init__(self, layout: Layout):
        self._layout = layout

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        name, folder = imported.module.removesuffix(".rb") + ".rb", folder_of(path)
        if name.startswith("."):
            return self._layout.first([join(folder, name)])
        return nearest(path, self._layout.ending("lib/" + name)) or self._layout.first(
            join(place, name) for place in upwards(folder)
        )


class Php:
    """Resolves a required file by its path, and a class by the PSR-4 prefixes in composer.json."""

    def __init__(self, layout: Layout):
        self._layout = layout

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        if imported.module.endswith(".php"):
            name = imported.module.lstrip("/")
            return self._layout.first((join(folder_of(path), name), join(name)))
        name = f"{imported.module}/{imported.name}".replace("\\", "/").strip("/")
        for prefix in upwards(folder_of(name)):
            rest = name[len(prefix) :] + ".php"
            files = [join(home, rest.lstrip("/")) for home in self._prefixes.get(prefix, ())]
            if found := nearest(path, [file for file in files if self._layout.has(file)]):
                return found
        return ()

    @cached_property
    def _prefixes(self) -> dict[str, list[str]]:
        prefixes: dict[str, list[str]] = {}
        for manifest in self._layout.configs_named.get("composer.json", ()):
            config = self._layout.config(manifest)
            for section in ("autoload", "autoload-dev"):
                for prefix, homes in table(config, section, "psr-4").items():
                    known = prefixes.setdefault(prefix.replace("\\", "/").strip("/"), [])
                    known += [join(folder_of(manifest), home) for home in strings(homes)]
        return prefixes
