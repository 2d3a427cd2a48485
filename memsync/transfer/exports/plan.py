"""Decides what each format's files should hold, given what else each editor loads."""

from __future__ import annotations

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from memsync.brain.globs import escaped
from memsync.instructions import mentions
from memsync.instructions.promoted import comparable, mark
from memsync.transfer.exports.budget import render_block, render_chains, size
from memsync.transfer.exports.items import Item
from memsync.transfer.exports.target_files import END_MARK, GENERATED, TargetFile, TargetFiles

FORMATS = ("agents-md", "claude", "cursor", "copilot", "aider")
AGENTS, CLAUDE, COPILOT = "AGENTS.md", "CLAUDE.md", ".github/copilot-instructions.md"
# The formats that have a block in a file that the user also writes.
BLOCK_FORMATS = {
    "agents-md": AGENTS,
    "claude": CLAUDE,
    "copilot": COPILOT,
    "aider": "CONVENTIONS.md",
}
# The formats that have whole files of ours: their folder, and how their names end.
WHOLE_FILE_FORMATS = {
    "cursor": (".cursor/rules", ".mdc"),
    "copilot": (".github/instructions", ".instructions.md"),
}

_ADVICE = "change the entries, then run `memsync export`"
_LOADED_WITH_AGENTS = (".claude/", ".cursor/rules/", ".windsurf/rules/", ".github/instructions/")
_ZED_LOADS_LATER = ("AGENT.md", AGENTS, CLAUDE, "GEMINI.md")


def file_in(layer: str, name: str) -> str:
    return name if layer == "." else f"{layer}/{name}"


def imports_agents(targets: TargetFiles, layer: str) -> bool:
    """Whether the user's own CLAUDE.md already brings in the AGENTS.md beside it."""
    agents = targets.at(file_in(layer, AGENTS))
    for name in (CLAUDE, f".claude/{CLAUDE}"):
        target = targets.at(path := file_in(layer, name))
        named = (posixpath.join(posixpath.dirname(path), m) for m in mentions.find(target.own))
        if target is agents or file_in(layer, AGENTS) in map(posixpath.normpath, named):
            return True
    return False


def pointer_to_agents(targets: TargetFiles, layer: str) -> str:
    """Returns the line that imports AGENTS.md, with the name as it is spelt on disk."""
    path = file_in(layer, AGENTS)
    real = targets.at(path).path
    return f"@{posixpath.basename(real if real.lower() == path.lower() else path)}"


class Plan:
    """The text for each file. A format leaves out what earlier ones already give its editor."""

    def __init__(
        self,
        targets: TargetFiles,
        items: Sequence[Item],
        formats: Collection[str],
        folders: Iterable[str],
    ) -> None:
        """`folders` are those that have an AGENTS.md."""
        self._targets, self._items, self._folders = targets, items, folders
        self._layers: dict[str, list[Item]] = {".": []}
        for item in items:
            self._layers.setdefault(item.entry.layer, []).append(item)
        self._own: dict[TargetFile, str] = {}
        self._carriers: set[TargetFile] = set()  # those whose block has its layer's entries
        self._bodies: dict[TargetFile, str] = {}
        self._whole_files: dict[TargetFile, str] = {}
        self.formats: dict[TargetFile, list[str]] = defaultdict(list)
        steps = (self._agents, self._claude, self._cursor, self._copilot, self._aider)
        for name, step in zip(FORMATS, steps, strict=True):
            if name in formats:
                step()

    def apply(self, target: TargetFile) -> None:
        """Changes a file that is or was exported, in memory, to hold what is planned."""
        target.wanted = True
        if target.problem:
            return
        if target in self._whole_files:
            target.set_whole(self._whole_files[target])
        elif target in self._bodies:
            begin = f"<!-- memsync:begin {' '.join(self.formats[target])} ({_ADVICE}) -->"
            target.set_block(f"{begin}\n\n{self._bodies[target]}\n\n{END_MARK}")
        elif target.begin_mark:
            target.drop_block()
        elif target.is_generated:
            target.text = None

    def repeated(self) -> set[str]:
        """Returns the editors' own files that still say what an AGENTS.md block now also says."""
        sources = set()
        for item in self._items:
            source = item.entry.source or ""
            is_loaded = source.startswith((*_LOADED_WITH_AGENTS, COPILOT))
            if (is_loaded or posixpath.basename(source) == CLAUDE) and ".." not in source:
                block = self._bodies.get(self._targets.at(file_in(item.entry.layer, AGENTS)), "")
                if mark(item.entry.id) in block and item.is_in(self._own_text(source)):
                    sources.add(source)
        return sources

    def _agents(self) -> None:
        layers = {}
        for layer, items in self._layers.items():
            news = self._not_in(items, [file_in(layer, AGENTS)])
            if news or layer == ".":
                layers[layer] = news
        texts = {at: self._targets.at(file_in(at, AGENTS)).own for at in {*self._folders, *layers}}
        own = {at: size(text) + 2 for at, text in texts.items()}  # Codex adds a blank line to each
        for layer, text in render_chains(layers, own).items():
            self._block("agents-md", file_in(layer, AGENTS), text, carries=True)

    def _claude(self) -> None:
        for layer, items in self._layers.items():
            path, beside = file_in(layer, CLAUDE), file_in(layer, AGENTS)
            target, agents = self._targets.at(path), self._targets.at(beside)
            imported = imports_agents(self._targets, layer)
            carried = agents in self._carriers
            # A new CLAUDE.md would hide the AGENTS.md that Claude Code reads until then.
            points = not imported and (
                carried or bool(agents.own.strip() and not target.own.strip())
            )
            loaded = [path, file_in(layer, f".claude/{CLAUDE}")]
            if imported or points:
                loaded.append(beside)
            news = [] if carried else self._not_in(items, loaded, ".claude/rules/")
            parts = [pointer_to_agents(self._targets, layer)] if points else []
            carries = not carried and bool(news or layer == ".")
            parts += [render_block(layer, news)] if carries else []
            if parts:
                self._block("claude", path, "\n\n".join(parts), carries=carries)
            elif carried:
                self.formats[agents].append("claude")

    def _cursor(self) -> None:
        groups = {}
        for layer, items in self._layers.items():
            if self._targets.at(file_in(layer, AGENTS)) not in self._carriers:
                groups[layer] = self._not_in(items, [file_in(layer, AGENTS)], ".cursor/rules/")
        self._scoped("cursor", groups, AGENTS)

    def _copilot(self) -> None:
        """Plans Copilot's files. VS Code reads AGENTS.md and CLAUDE.md at the root only."""
        loaded = [COPILOT, AGENTS, CLAUDE]
        groups = {
            layer: self._not_in(items, loaded, ".github/instructions/", ".claude/rules/")
            for layer, items in self._layers.items()
        }
        carrier = next((n for n in (AGENTS, CLAUDE) if self._targets.at(n) in self._carriers), "")
        if carrier:
            del groups["."]
        target = self._targets.at(COPILOT)
        # Zed loads one file, and would take a new copilot-instructions.md over these.
        hides = carrier or any(self._targets.at(name).own.strip() for name in _ZED_LOADS_LATER)
        if hides and not target.own.strip() and target not in self._bodies:
            self._scoped("copilot", groups, carrier)
        else:
            text = _pointer(carrier) if carrier else render_block(".", groups.pop("."))
            self._block("copilot", COPILOT, text, carries=not carrier)
            self._scoped("copilot", groups, None)

    def _aider(self) -> None:
        path = BLOCK_FORMATS["aider"]
        self._block(
            "aider", path, render_block(".", self._not_in(self._items, [path])), carries=True
        )

    def _scoped(self, form: str, layers: dict[str, list[Item]], carrier: str | None) -> None:
        """Plans a file for each layer and set of globs, and with a `carrier`, one for the root."""
        groups: dict[tuple[str, tuple[str, ...]], list[Item]] = defaultdict(list)
        for layer, items in layers.items():
            for item in items:
                groups[layer, _globs(layer, item.entry.files)].append(item)
        texts = {at: render_block(at[0], items, usage=not at[1]) for at, items in groups.items()}
        if carrier is not None:
            texts.setdefault(
                (".", ()), render_block(".", []) if "." in layers else _pointer(carrier)
            )
        folder, ending = WHOLE_FILE_FORMATS[form]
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
            target = self._targets.at(f"{folder}/{name}{ending}")
            if target.text is not None and not target.is_generated:
                target.problem = "is not memsync's, and is never overwritten: rename it"
            self.formats[target].append(form)
            self._whole_files[target] = (
                f"---\n{fields}\n---\n{GENERATED} ({_ADVICE}) -->\n\n{text}\n"
            )

    def _block(self, form: str, path: str, text: str, *, carries: bool) -> None:
        target = self._targets.at(path)
        self.formats[target].append(form)
        if not target.begin_mark:
            target.check_open_end()
        if target not in self._bodies and not target.problem:  # a linked file keeps its first block
            self._bodies[target] = text
            if carries:
                self._carriers.add(target)

    def _not_in(self, items: Sequence[Item], paths: list[str], *rules: str) -> list[Item]:
        """Returns the items that the user's text lacks, in `paths` or a source under `rules`."""

        def is_said(item: Item) -> bool:
            source = item.entry.source or ""
            is_loaded = source.startswith(rules) and ".." not in source
            loaded = [*paths, source] if is_loaded else paths
            return any(item.is_in(self._own_text(path)) for path in loaded)

        return [item for item in items if not is_said(item)]

    def _own_text(self, path: str) -> str:
        target = self._targets.at(path)
        if target not in self._own:
            self._own[target] = comparable(target.own)
        return self._own[target]


def _pointer(carrier: str) -> str:
    return f"The team's memory is in {carrier}. Read that file if it is not loaded already."


def _globs(layer: str, files: Sequence[str]) -> tuple[str, ...]:
    """Turns gitignore globs into editors' globs that cover at least as much.

    Each entry's text states the exact ones.
    """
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
