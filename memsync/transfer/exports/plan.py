"""What each format's files should hold, given what else each editor loads."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from memsync.brain.globs import escaped
from memsync.instructions import mentions
from memsync.instructions.promoted import comparable, mark
from memsync.transfer.exports.budget import body, chained, size
from memsync.transfer.exports.items import Item
from memsync.transfer.exports.pages import END_MARK, GENERATED, Page, Pages

FORMATS = ("agents-md", "claude", "cursor", "copilot", "aider")
AGENTS, CLAUDE, COPILOT = "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"
SHARED = {"agents-md": AGENTS, "claude": CLAUDE, "copilot": COPILOT, "aider": "CONVENTIONS.md"}
# The formats that have whole files of ours: their folder, and how their names end.
WHOLE = {
    "cursor": (".cursor/rules", ".mdc"),
    "copilot": (".github/instructions", ".instructions.md"),
}

_ADVICE = "change the entries, then run `memsync export`"
_LOADED_WITH_AGENTS = (".claude/", ".cursor/rules/", ".windsurf/rules/", ".github/instructions/")
_ZED_LOADS_LATER = ("AGENT.md", AGENTS, CLAUDE, "GEMINI.md")


def file_in(layer: str, name: str) -> str:
    return name if layer == "." else f"{layer}/{name}"


def imports_agents(pages: Pages, layer: str) -> bool:
    """Whether the user's own CLAUDE.md already brings in the AGENTS.md beside it."""
    agents = pages.at(file_in(layer, AGENTS))
    for name in (CLAUDE, f".claude/{CLAUDE}"):
        page = pages.at(path := file_in(layer, name))
        named = (posixpath.join(posixpath.dirname(path), m) for m in mentions.find(page.own))
        if page is agents or file_in(layer, AGENTS) in map(posixpath.normpath, named):
            return True
    return False


def pointer_to_agents(pages: Pages, layer: str) -> str:
    """The line that does so, with the name as it is spelt on disk."""
    path = file_in(layer, AGENTS)
    real = pages.at(path).path
    return f"@{posixpath.basename(real if real.lower() == path.lower() else path)}"


class Plan:
    """Later formats leave out what earlier ones already give their editor."""

    def __init__(
        self, pages: Pages, items: Sequence[Item], formats: Collection[str], folders: Iterable[str]
    ) -> None:
        """`folders` are those that have an AGENTS.md."""
        self._pages, self._items, self._folders = pages, items, folders
        self._layers: dict[str, list[Item]] = {".": []}
        for item in items:
            self._layers.setdefault(item.entry.layer, []).append(item)
        self._own: dict[Page, str] = {}
        self._carriers: set[Page] = set()  # those whose block has its layer's entries
        self._bodies: dict[Page, str] = {}
        self._wholes: dict[Page, str] = {}
        self.formats: dict[Page, list[str]] = defaultdict(list)
        steps = (self._agents, self._claude, self._cursor, self._copilot, self._aider)
        for name, step in zip(FORMATS, steps, strict=True):
            if name in formats:
                step()

    def apply(self, page: Page) -> None:
        """Bring a page that is or was exported into line."""
        page.wanted = True
        if page.problem:
            return
        if page in self._wholes:
            page.set_whole(self._wholes[page])
        elif page in self._bodies:
            begin = f"<!-- memsync:begin {' '.join(self.formats[page])} ({_ADVICE}) -->"
            page.set_block(f"{begin}\n\n{self._bodies[page]}\n\n{END_MARK}")
        elif page.begin_mark:
            page.drop_block()
        elif page.is_generated:
            page.text = None

    def repeated(self) -> set[str]:
        """Editors' own files that still say what an AGENTS.md block has for the other editors."""
        sources = set()
        for item in self._items:
            source = item.entry.source or ""
            is_loaded = source.startswith((*_LOADED_WITH_AGENTS, COPILOT))
            if (is_loaded or posixpath.basename(source) == CLAUDE) and ".." not in source:
                block = self._bodies.get(self._pages.at(file_in(item.entry.layer, AGENTS)), "")
                if mark(item.entry.id) in block and item.is_in(self._said(source)):
                    sources.add(source)
        return sources

    def _agents(self) -> None:
        layers = {}
        for layer, items in self._layers.items():
            news = self._new(items, [file_in(layer, AGENTS)])
            if news or layer == ".":
                layers[layer] = news
        texts = {at: self._pages.at(file_in(at, AGENTS)).own for at in {*self._folders, *layers}}
        own = {at: size(text) + 2 for at, text in texts.items()}  # Codex parts them by a blank line
        for layer, text in chained(layers, own).items():
            self._block("agents-md", file_in(layer, AGENTS), text, carries=True)

    def _claude(self) -> None:
        for layer, items in self._layers.items():
            path, beside = file_in(layer, CLAUDE), file_in(layer, AGENTS)
            page, agents = self._pages.at(path), self._pages.at(beside)
            imported = imports_agents(self._pages, layer)
            carried = agents in self._carriers
            # A new CLAUDE.md would hide the AGENTS.md that Claude Code reads until then.
            points = not imported and (carried or bool(agents.own.strip() and not page.own.strip()))
            loaded = [path, file_in(layer, f".claude/{CLAUDE}"), *[beside] * (imported or points)]
            news = [] if carried else self._new(items, loaded, ".claude/rules/")
            parts = [pointer_to_agents(self._pages, layer)] * points
            carries = not carried and bool(news or layer == ".")
            parts += [body(layer, news)] if carries else []
            if parts:
                self._block("claude", path, "\n\n".join(parts), carries=carries)
            elif carried:
                self.formats[agents].append("claude")

    def _cursor(self) -> None:
        groups = {}
        for layer, items in self._layers.items():
            if self._pages.at(file_in(layer, AGENTS)) not in self._carriers:
                groups[layer] = self._new(items, [file_in(layer, AGENTS)], ".cursor/rules/")
        self._scoped("cursor", groups, AGENTS)

    def _copilot(self) -> None:
        """VS Code reads AGENTS.md and CLAUDE.md at the root only."""
        loaded = [COPILOT, AGENTS, CLAUDE]
        groups = {
            layer: self._new(items, loaded, ".github/instructions/", ".claude/rules/")
            for layer, items in self._layers.items()
        }
        carrier = next((n for n in (AGENTS, CLAUDE) if self._pages.at(n) in self._carriers), "")
        if carrier:
            del groups["."]
        page = self._pages.at(COPILOT)
        # Zed loads one file, and would take a new copilot-instructions.md over these.
        hides = carrier or any(self._pages.at(name).own.strip() for name in _ZED_LOADS_LATER)
        if hides and not page.own.strip() and page not in self._bodies:
            self._scoped("copilot", groups, carrier)
        else:
            text = _pointer(carrier) if carrier else body(".", groups.pop("."))
            self._block("copilot", COPILOT, text, carries=not carrier)
            self._scoped("copilot", groups, None)

    def _aider(self) -> None:
        path = SHARED["aider"]
        self._block("aider", path, body(".", self._new(self._items, [path])), carries=True)

    def _scoped(self, form: str, layers: dict[str, list[Item]], carrier: str | None) -> None:
        """A file for each layer and set of globs, and with a `carrier`, always one for the root."""
        groups: dict[tuple[str, tuple[str, ...]], list[Item]] = defaultdict(list)
        for layer, items in layers.items():
            for item in items:
                groups[layer, _globs(layer, item.entry.files)].append(item)
        texts = {at: body(at[0], items, usage=not at[1]) for at, items in groups.items()}
        if carrier is not None:
            texts.setdefault((".", ()), body(".", []) if "." in layers else _pointer(carrier))
        folder, ending = WHOLE[form]
        for (layer, globs), text in texts.items():
            name, listed = "memsync", ",".join(globs)
            if globs:
                words = "-".join(re.findall("[a-z0-9]+", listed.partition(",")[0].lower()))[:48]
                digest = hashlib.sha256(f"{layer}\n{listed}".encode()).hexdigest()[:8]
                name = "-".join(filter(None, (name, words, digest)))
            if form == "cursor":
                fields = f"globs: {listed}".rstrip() + f"\nalwaysApply: {str(not globs).lower()}"
            else:
                fields = f'applyTo: "{listed or "**"}"'
            page = self._pages.at(f"{folder}/{name}{ending}")
            if page.text is not None and not page.is_generated:
                page.problem = "is not memsync's, and is never overwritten: rename it"
            self.formats[page].append(form)
            self._wholes[page] = f"---\n{fields}\n---\n{GENERATED} ({_ADVICE}) -->\n\n{text}\n"

    def _block(self, form: str, path: str, text: str, *, carries: bool) -> None:
        page = self._pages.at(path)
        self.formats[page].append(form)
        if not page.begin_mark:
            page.check_open_end()
        if page not in self._bodies and not page.problem:  # a linked file keeps its first block
            self._bodies[page] = text
            self._carriers.update([page] * carries)

    def _new(self, items: Sequence[Item], paths: list[str], *rules: str) -> list[Item]:
        """Those that the user's own text does not say: in `paths`, or a source among `rules`."""

        def is_said(item: Item) -> bool:
            source = item.entry.source or ""
            is_loaded = source.startswith(rules) and ".." not in source
            return any(item.is_in(self._said(path)) for path in paths + [source] * is_loaded)

        return [item for item in items if not is_said(item)]

    def _said(self, path: str) -> str:
        page = self._pages.at(path)
        if page not in self._own:
            self._own[page] = comparable(page.own)
        return self._own[page]


def _pointer(carrier: str) -> str:
    return f"The team's memory is in {carrier}. Read that file if it is not loaded already."


def _globs(layer: str, files: Sequence[str]) -> tuple[str, ...]:
    """Editors' globs that cover at least these gitignore ones. Each entry states the exact ones."""
    prefix = "" if layer == "." else escaped(layer) + "/"
    globs = set()
    for glob in (glob for glob in files if not glob.startswith("!")):
        path = glob.strip("/") if "/" in glob.rstrip("/") else f"{prefix}**/{glob.rstrip('/')}"
        if not glob.endswith("/"):
            globs.add(path)
        if glob.endswith("/") or not {"*", "."}.intersection(path.rpartition("/")[2][1:]):
            globs.add(f"{path}/**")  # it names a folder, or may
    # Each of these would end the bare list or the string that holds it.
    plain = (re.sub(r'\\.?|[,"{}\s]|^[^\w*.]', "?", glob) for glob in globs or [prefix + "**"])
    return tuple(sorted(plain)) if globs or prefix else ()
