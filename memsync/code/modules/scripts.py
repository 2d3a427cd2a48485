"""TypeScript's and JavaScript's imports: relative, through a tsconfig, or of a package."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from memsync.code.configs import strings, table, tables
from memsync.code.facts import Import
from memsync.code.modules import tsconfig
from memsync.code.modules.layout import Layout, folder_of, join, nearest
from memsync.code.modules.tsconfig import Patterns

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
# An import may name what a source is compiled to.
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".js", ".jsx", ".d.ts"),
    ".jsx": (".tsx", ".jsx"),
    ".mjs": (".mts", ".mjs", ".ts", ".tsx", ".js", ".d.mts"),
    ".cjs": (".cts", ".cjs", ".ts", ".tsx", ".js", ".d.cts"),
    ".d.ts": (".ts", ".tsx", ".d.ts", ".js"),
    ".d.mts": (".mts", ".ts", ".d.mts"),
    ".d.cts": (".cts", ".ts", ".d.cts"),
}
_BUILT = frozenset({"dist", "build", "out", "lib", "esm", "cjs", "es", "umd", "types"})
_ENTRIES = ("source", "types", "typings", "module", "main")


def _leaves(value: object) -> list[str]:
    """Lists every path under the conditions of an `exports` entry, in their order."""
    leaves, waiting = [], [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            leaves.append(item)
        elif isinstance(item, dict | list):
            waiting += reversed(item.values() if isinstance(item, dict) else item)
    return leaves


class Scripts:
    def __init__(self, layout: Layout):
        self._layout = layout
        self._find = cache(self._search)
        self._file = cache(self._file_at)
        self._bare = cache(self._find_bare)
        self._in_package = cache(self._find_in_package)
        self._settings = cache(self._read_settings)
        self._mapped = cache(self._read_map)

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        return self._find(folder_of(path), imported.module)

    def _search(self, folder: str, written: str) -> tuple[str, ...]:
        module = written.partition("?")[0]
        if module in (".", "..") or module.startswith(("./", "../")):
            stem = join(folder, module)
            if module.rpartition("/")[2] not in ("", ".", "..") and (found := self._file(stem)):
                return found
            manifest = join(stem, "package.json")
            if manifest in self._layout.config_paths:
                return self._in_package(manifest, ".")
            return self._file(join(stem, "index"))
        config = self._layout.above(folder, "tsconfig.json", "jsconfig.json")
        return self._bare(config, self._layout.above(folder, "package.json"), module)

    def _file_at(self, stem: str) -> tuple[str, ...]:
        forms = [stem]
        for suffix, sources in _SOURCES_OF.items():
            if stem.endswith(suffix):
                forms = [stem.removesuffix(suffix) + source for source in sources]
        index = f"{stem}/index" if stem else "index"
        return self._layout.first(forms) or self._layout.first(
            base + suffix for base in (stem, index) for suffix in _SUFFIXES
        )

    def _first(self, stems: Iterable[str]) -> tuple[str, ...]:
        return next(filter(None, map(self._file, stems)), ())

    def _find_bare(self, config: str, manifest: str, module: str) -> tuple[str, ...]:
        if found := self._first(self._configured(config, module)):
            return found
        if module.startswith("#"):
            for target in self._mapped(manifest, "imports").expand(module):
                if target.startswith("."):
                    found = self._first(self._unbuilt(folder_of(manifest), target))
                elif not target.startswith("#"):
                    found = self._bare(config, manifest, target)
                if found:
                    return found
        package, inner = self._package(manifest, module)
        return self._in_package(package, inner) if package else ()

    def _configured(self, config: str, module: str) -> Iterator[str]:
        """Yields a module's possible paths by a tsconfig and the siblings that it references."""
        folder, configs = folder_of(config), [config]
        for reference in tables(self._layout.config(config).get("references")):
            configs += [join(folder, path) for path in strings(reference.get("path"))]
        for path in configs:
            if path in self._layout.config_paths and folder_of(path) == folder:
                settings = self._settings(path)
                yield from map(join, settings.paths.expand(module))
                if settings.base is not None:
                    yield join(settings.base, module)

    def _package(self, path: str, module: str) -> tuple[str, str]:
        """Returns the named package's package.json, or "", and the path within the package."""
        parts = module.split("/")
        length = 2 if module.startswith("@") else 1
        found = nearest(path, self._packages.get("/".join(parts[:length]), ()))
        return found[0] if found else "", "/".join([".", *parts[length:]])

    def _find_in_package(self, manifest: str, inner: str) -> tuple[str, ...]:
        config = self._layout.config(manifest)
        targets = [*self._mapped(manifest, "exports").expand(inner)]
        if inner == ".":
            targets += [path for key in _ENTRIES for path in strings(config.get(key))]
        targets.append("index" if inner == "." else inner)
        folder = folder_of(manifest)
        return self._first(stem for target in targets for stem in self._unbuilt(folder, target))

    def _unbuilt(self, folder: str, target: str) -> Iterator[str]:
        """Yields where the source may be of a built file that a package.json names."""
        built = join(folder, target)
        settings = self._settings(join(folder, "tsconfig.json"))
        if settings.output and settings.sources and built.startswith(settings.output + "/"):
            yield settings.sources + built.removeprefix(settings.output)
        rest = join(target)
        rests: list[str] = []
        while "/" in rest and rest.partition("/")[0] in _BUILT and len(rests) < 3:
            rest = rest.partition("/")[2]
            rests.append(rest)
        yield from (join(folder, "src", rest) for rest in rests)
        yield built
        yield from (join(folder, home, rest) for home in ("", "source", "lib") for rest in rests)
        yield join(folder, "src", target)

    def _read_map(self, manifest: str, field: str) -> Patterns:
        entries = self._layout.config(manifest).get(field)
        if not any(key.startswith((".", "#")) for key in table(entries)):
            entries = {".": entries}
        return Patterns({key: _leaves(value) for key, value in table(entries).items()})

    def _read_settings(self, config: str) -> tsconfig.Settings:
        return tsconfig.read(self._layout, config, self._shared_config)

    def _shared_config(self, path: str, name: str) -> list[str]:
        manifest, inner = self._package(path, name)
        targets = [*self._mapped(manifest, "exports").expand(inner), inner] if manifest else []
        return [join(folder_of(manifest), target) for target in targets]

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        packages: dict[str, list[str]] = {}
        for manifest in self._layout.configs_named.get("package.json", ()):
            for name in strings(self._layout.config(manifest).get("name")):
                packages.setdefault(name, []).append(manifest)
        return packages
