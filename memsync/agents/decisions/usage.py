"""Decisions that only the code shows: imports, syntax, and what new symbols say of themselves."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import Any, cast

from memsync.agents.decisions.stock import Stock, is_ours
from memsync.agents.decisions.tools import Sighting, Tool
from memsync.code import roles
from memsync.code.facts import Facts
from memsync.code.languages import language_of
from memsync.code.manifests import canonical
from memsync.code.modules.layout import upwards
from memsync.code.sources import Unfit, read_source
from memsync.search.model import Model

MOST_EMBEDDED = 24  # texts for each rule, of the new code and again of the old
MOST_TRIED = 50  # matches in a file, before we take them all for comments

_ECOSYSTEMS = {
    "python": "pypi",
    "go": "go",
    "rust": "cargo",
    **dict.fromkeys(("javascript", "typescript", "tsx"), "npm"),
}
_WORD = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_COMMON = frozenset({"that", "with", "when", "from", "this", "afte", "inst", "whet", "only"})
_MODULE = "the module"
_OLD_MARGIN = 0.1  # old code that comes this close is taken to do the same

_Prose = tuple[str, int, str, str]  # the path, the line, the symbol's name and what it says


class Usage:
    """Each kind of sighting is new only if no source file of the package showed it before."""

    def __init__(self, stock: Stock) -> None:
        self._stock, self._code, self._tools = stock, stock.scene.code, stock.tools
        self._changes = {p: c for p, c in stock.changes.items() if _is_source(p)}
        self._imported_before = cache(self._imports_of)
        self._shown_before = cache(self._syntax_of)

    def sightings(self) -> Iterator[Sighting]:
        for path, change in self._changes.items():
            if facts := self._code.facts(path):
                yield from self._imports(path, facts)
                for tool in self._tools.all:
                    line = _shown(tool, path, change.after)
                    if line and not self._shown_before(tool, self._stock.layer(path)):
                        yield Sighting(tool, path, line, f"is a first use of {tool.name}", 0.8)
        yield from self._meanings()

    @cached_property
    def _old(self) -> dict[str, list[str]]:
        """By package, the source files that were there. A changed file counts for every package,
        since code that moves is no decision."""
        found: dict[str, list[str]] = {}
        for path in filter(_is_source, self._code.paths.keys() - self._changes.keys()):
            found.setdefault(self._stock.layer(path), []).append(path)
        return found

    def _old_paths(self, layer: str) -> list[str]:
        return [*(p for p, c in self._changes.items() if c.existed), *self._old.get(layer, ())]

    def _old_facts(self, layer: str) -> Iterator[tuple[str, Facts]]:
        for path in self._old_paths(layer):
            change = self._changes.get(path)
            if facts := change.facts_before if change else self._code.facts(path):
                yield path, facts

    def _imports(self, path: str, facts: Facts) -> Iterator[Sighting]:
        for tool, name, line in self._imported(facts):
            old = self._changes[path].facts_before
            if tool.dev or (old and any(tool is each[0] for each in self._imported(old))):
                continue
            if name not in self._own and tool.id not in self._imported_before(
                self._stock.layer(path)
            ):
                yield Sighting(tool, path, line, f"imports {name}", 0.8)

    def _imports_of(self, layer: str) -> set[str]:
        return {t.id for _, facts in self._old_facts(layer) for t, _, _ in self._imported(facts)}

    def _imported(self, facts: Facts) -> Iterator[tuple[Tool, str, int]]:
        kind = _ECOSYSTEMS.get(facts.language)
        for each in facts.imports if kind else ():
            if each.dead or each.module.startswith("."):
                continue
            if kind in ("pypi", "cargo"):
                names = [re.split("[.:]", each.module or each.name)[0]]
            else:
                names = list(upwards(each.module))
            for name in (canonical(kind or "", name) for name in names):
                for tool in self._tools.named(kind or "", name):
                    yield tool, name, each.line

    @cached_property
    def _own(self) -> set[str]:
        """What an import may name in this repository: a package, or a module of Python or Rust."""
        paths = (path[:-3] for path in self._code.paths if path.endswith((".py", ".rs")))
        parts = {canonical("pypi", part) for path in paths for part in path.split("/")}
        return parts | {name for _, name in self._stock.after.own}

    def _syntax_of(self, tool: Tool, layer: str) -> bool:
        for path in filter(tool.reads, self._old_paths(layer)):
            with suppress(Unfit):
                change = self._changes.get(path)
                if _shown(
                    tool, path, change.before if change else read_source(self._code.root, path)
                ):
                    return True
        return False

    def _meanings(self) -> Iterator[Sighting]:
        tools = [tool for tool in self._tools.all if tool.sentences]
        new = [
            each for path in self._changes if tools for each in _prose(path, self._code.facts(path))
        ]
        for tool in tools:
            near = [each for each in _sharing_words(tool, new) if self._is_new(each)][
                :MOST_EMBEDDED
            ]
            if not near or not (model := self._model):
                continue
            for each, score in zip(near, _scores(model, tool, near), strict=True):
                if score >= tool.threshold and not self._did_before(model, tool, each[0]):
                    what = f"{each[2]} reads like {tool.name} (similarity {score:.2f})"
                    yield Sighting(tool, each[0], each[1], what, 0.65)

    @cached_property
    def _model(self) -> Model | None:
        return self._stock.scene.model()

    def _is_new(self, prose: _Prose) -> bool:
        """Describing old code decides nothing."""
        old = self._changes[prose[0]].facts_before
        return old is None or prose[2] not in {_MODULE, *(each.qualified for each in old.symbols)}

    def _did_before(self, model: Model, tool: Tool, path: str) -> bool:
        old = [p for each in self._old_facts(self._stock.layer(path)) for p in _prose(*each)]
        scores = _scores(model, tool, _sharing_words(tool, old)[:MOST_EMBEDDED])
        return any(score >= tool.threshold - _OLD_MARGIN for score in scores)


def _is_source(path: str) -> bool:
    return bool(language_of(path)) and is_ours(path) and not roles.is_test(path)


def _shown(tool: Tool, path: str, source: bytes | None) -> int:
    """The first line where the pattern starts outside comments and strings, or 0."""
    if not source or not tool.pattern or not tool.reads(path) or not tool.pattern.search(source):
        return 0
    from tree_sitter_language_pack import get_parser  # noqa: PLC0415 - slow to import

    language = language_of(path)
    root = get_parser(cast("Any", language and language.name)).parse(source).root_node
    for found in islice(tool.pattern.finditer(source), MOST_TRIED):
        node = root.descendant_for_byte_range(found.start(), found.start() + 1)
        if node and not (node.is_named and re.search("comment|string|jsx_text", node.type)):
            return source.count(b"\n", 0, found.start()) + 1
    return 0


def _prose(path: str, facts: Facts | None) -> Iterator[_Prose]:
    if facts and facts.doc:
        yield path, 1, _MODULE, facts.doc[:300]
    for each in facts.symbols if facts else ():
        if each.doc and each.kind != "constant":
            name = " ".join(_WORD.findall(each.name)).lower()
            yield path, each.start_line, each.qualified, f"{name}: {each.doc[:300]}"


@lru_cache(1 << 14)
def _stems(text: str) -> frozenset[str]:
    return frozenset(word[:4].lower() for word in _WORD.findall(text) if len(word) > 3) - _COMMON


def _sharing_words(tool: Tool, texts: list[_Prose]) -> list[_Prose]:
    """Those worth embedding, the likeliest first: most changes then need no model at all."""
    wanted = _stems(" ".join(tool.sentences))
    shared = {each: len(wanted & _stems(each[3])) for each in texts}
    return sorted((each for each in texts if shared[each] > 1), key=lambda each: -shared[each])


def _scores(model: Model, tool: Tool, texts: list[_Prose]) -> list[float]:
    vectors = model.embed([*tool.sentences, *(each[3] for each in texts)])
    count = len(tool.sentences)
    return [float(score) for score in (vectors[count:] @ vectors[:count].T).max(axis=1)]
