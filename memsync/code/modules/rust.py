"""Rust's paths: from a crate's root, or from the module at hand, down through its files."""

from __future__ import annotations

from functools import cache, cached_property

from memsync.code.configs import strings, table, tables
from memsync.code.facts import Import
from memsync.code.modules.layout import Layout, folder_of, join, upwards

# Each kind of target, and the folder in which Cargo finds them by itself.
_TARGETS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}
_AUTOMATIC = {"bin": "autobins", "test": "autotests", "example": "autoexamples"}
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


class Rust:
    def __init__(self, layout: Layout):
        self._layout = layout
        self._roots = cache(self._read_roots)
        self._renamed = cache(self._read_renamed)
        self._child = cache(self._child_of)
        self._crate = cache(self._crate_of)

    def targets(self, path: str, imported: Import) -> tuple[str, ...]:
        """Returns the file of the innermost module that the path goes through."""
        first, *rest = (*imported.module.removeprefix("::").split("::"), imported.name)
        at = self._start(path, first)
        for segment in rest:
            inner = at and (self._parent(at) if segment == "super" else self._child(at, segment))
            if not inner:
                break
            at = inner
        return (at,) if self._layout.has(at) else ()

    def _start(self, path: str, segment: str) -> str:
        if segment == "self":
            return path
        if segment == "super":
            return self._parent(path)
        if segment in ("crate", "$crate"):
            return self._crate(path)
        name = self._renamed(self._manifest(path)).get(segment, segment)
        return self._child(path, segment) or self._libraries.get(name, "")

    def _manifest(self, path: str) -> str:
        return self._layout.above(folder_of(path), "Cargo.toml")

    def _is_root(self, path: str) -> bool:
        roots = self._roots(self._manifest(path))
        return path.rpartition("/")[2] in ("lib.rs", "main.rs") or path in roots

    def _child_of(self, path: str, name: str) -> str:
        owns_folder = path.rpartition("/")[2] == "mod.rs" or self._is_root(path)
        base = join(folder_of(path) if owns_folder else path[:-3], name.removeprefix("r#"))
        found = self._layout.first((base + ".rs", base + "/mod.rs")) if name else ()
        return found[0] if found else ""

    def _parent(self, path: str) -> str:
        if self._is_root(path):
            return ""
        folder = folder_of(path.removesuffix("/mod.rs"))
        found = self._layout.first((folder + ".rs", join(folder, "mod.rs")))
        return found[0] if found else self._crate(path)

    def _crate_of(self, path: str) -> str:
        if self._is_root(path):
            return path
        roots = self._roots(self._manifest(path))
        for folder in upwards(folder_of(path)):
            usual = self._layout.first((join(folder, "lib.rs"), join(folder, "main.rs")))
            if found := usual or [root for root in roots if folder_of(root) == folder]:
                return found[0]
        return ""

    def _read_roots(self, manifest: str) -> dict[str, None]:
        """Returns the files at which a package's crates start, its library first."""
        config, home = self._layout.config(manifest), folder_of(manifest)
        roots = [self._library(manifest), join(home, "build.rs")]
        for kind, folder in _TARGETS.items():
            for target in tables(config.get(kind)):
                named = [f"{folder}/{name}.rs" for name in strings(target.get("name"))]
                roots += [join(home, path) for path in strings(target.get("path")) or named]
            if table(config, "package").get(_AUTOMATIC.get(kind, "autobenches")) is not False:
                roots += self._layout.inside(join(home, folder))
        return dict.fromkeys(r for r in roots if r.endswith(".rs") and self._layout.has(r))

    def _library(self, manifest: str) -> str:
        declared = strings(table(self._layout.config(manifest), "lib").get("path"))
        return join(folder_of(manifest), declared[0] if declared else "src/lib.rs")

    def _read_renamed(self, manifest: str) -> dict[str, str]:
        config = self._layout.config(manifest)
        return {
            alias.replace("-", "_"): package.replace("-", "_")
            for kind in _DEPENDENCIES
            for alias, dependency in table(config, kind).items()
            for package in strings(table(dependency).get("package"))
        }

    @cached_property
    def _libraries(self) -> dict[str, str]:
        libraries: dict[str, str] = {}
        for manifest in sorted(self._layout.configs_named.get("Cargo.toml", ()), key=len):
            for section in ("lib", "package"):
                for name in strings(table(self._layout.config(manifest), section).get("name")):
                    libraries.setdefault(name.replace("-", "_"), self._library(manifest))
        return libraries
