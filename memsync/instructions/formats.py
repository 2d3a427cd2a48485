"""Decides which paths are instruction files, and which folder each one governs."""

from typing import NamedTuple

MARKDOWN = (".md", ".mdc", ".markdown", ".mdx")


class Format(NamedTuple):
    """A family of files: those in `folder` whose name is, or with `deep` ends with, a `names`."""

    folder: tuple[str, ...]
    names: tuple[str, ...]
    deep: bool = False
    kind: str = "rule"
    glob_keys: tuple[str, ...] = ()  # the front matter keys that narrow it to some files
    on_demand: bool = False  # unless its front matter says when, the editor does not load it
    includes: bool = False  # `@path` pulls in another file
    personal: bool = False  # even if git does not ignore it


ADR = Format((), (), kind="decision")
NOTE = Format((), (), kind="note")

# Of two files with the same text, the earlier row's gives the entry. That decides permanent
# ids, so new rows go last.
FORMATS = (
    Format((), ("agents.md",), includes=True),
    Format((), ("agent.md",), includes=True),
    Format((), ("agents.override.md",), includes=True),
    Format((), ("claude.md",), includes=True),
    Format((".claude",), ("claude.md",), includes=True),
    Format((), ("gemini.md",), includes=True),
    Format((), ("conventions.md",)),
    Format((".claude", "rules"), (".md",), True, glob_keys=("paths", "globs"), includes=True),
    Format((".cursor", "rules"), (".mdc",), True, glob_keys=("globs",), on_demand=True),
    Format((".github",), ("copilot-instructions.md",)),
    Format(
        (".github", "instructions"),
        (".instructions.md",),
        True,
        glob_keys=("applyto",),
        on_demand=True,
    ),
    Format((".windsurf", "rules"), (".md",), True, glob_keys=("globs",)),
    Format((".devin", "rules"), (".md",), True, glob_keys=("globs",)),
    Format((".clinerules",), (".md", ".txt"), True, glob_keys=("paths",)),
    Format((), (".cursorrules", ".windsurfrules", ".clinerules", ".rules")),
    Format((), ("claude.local.md",), includes=True, personal=True),
    Format((".claude",), ("claude.local.md",), includes=True, personal=True),
)

ANY_TOOL = "*"
# Each tool, with how the names of its own files and folders start, and how it names itself in MCP.
_TOOLS = {
    "claude": (("claude.", ".claude"), ("claude-code",)),
    "codex": (("agents.override.",), ("codex",)),
    "cursor": ((".cursor",), ("cursor",)),
    "gemini": (("gemini.",), ("gemini-cli",)),
    "vscode": ((".github",), ("visual-studio-code", "copilot")),
    "windsurf": ((".windsurf", ".devin"), ("windsurf", "devin")),
    "cline": ((".cline",), ("cline",)),
    "zed": ((".rules",), ("zed",)),
    "aider": (("conventions.",), ()),
}

_MOST_SPECIFIC_FIRST = sorted(FORMATS, key=lambda form: -len(form.folder))
_ENDINGS = (*MARKDOWN, *(name for form in FORMATS for name in form.names))
_ADR_FOLDERS = {
    "adr",
    "adrs",
    "decisions",
    "decisionrecords",
    "architecturedecisions",
    "architecturaldecisions",
    "architecturedecisionrecords",
    "architecturaldecisionrecords",
}
_DOC_FOLDERS = {"doc", "docs", "documentation", "architecture", ".github"}
_NOT_ADRS = {"readme", "index", "toc", "summary", "template", "changelog", "contributing"}
_ADR_NAME_FILLER = {"adr", "madr", "decision", "record", "nnnn", "xxxx", "xxx"}
_TEMPLATE_SIZES = {"bare", "minimal", "short", "long", "full"}


def classify(path: str) -> tuple[Format, str] | None:
    """Returns the format of the file at a POSIX path and the layer it governs, ignoring case."""
    lowered = path.lower()
    if not lowered.endswith(_ENDINGS):
        return None
    *folders, name = lowered.split("/")
    for form in _MOST_SPECIFIC_FIRST:
        if name.endswith(form.names) if form.deep else name in form.names:
            depth = _depth_of(form, folders)
            if depth is not None:
                return form, _layer(path, depth)
    depth = _adr_depth(folders, name)
    return None if depth is None else (ADR, _layer(path, depth))


def tool_of(form: Format) -> str:
    """Returns the tool that a format is written for. AGENTS.md is for `ANY_TOOL`."""
    name = (*form.folder, *form.names, "")[0]
    return next((tool for tool, (own, _) in _TOOLS.items() if name.startswith(own)), ANY_TOOL)


def tool_of_client(client: str) -> str:
    """Returns the tool that has this MCP client name, or "" for an unknown one."""
    return next((tool for tool, (_, names) in _TOOLS.items() if client.startswith(names)), "")


def holds_rules(folder: str) -> bool:
    """Says whether this is an editor's own folder, or the part of one where it keeps rules."""
    folders = folder.lower().split("/")
    return any(
        form.deep and (folders[-1] == form.folder[0] or _depth_of(form, folders) is not None)
        for form in FORMATS
    )


def _layer(path: str, depth: int) -> str:
    return "/".join(path.split("/")[:depth]) or "."


def _depth_of(form: Format, folders: list[str]) -> int | None:
    """Counts the `folders` that lie above the format's own folder."""
    last = len(folders) - len(form.folder)
    for depth in range(last, -1 if form.deep else last - 1, -1):
        if depth >= 0 and tuple(folders[depth : depth + len(form.folder)]) == form.folder:
            return depth
    return None


def _words(name: str) -> list[str]:
    return "".join(char if char.isalpha() else " " for char in name).split()


def _adr_depth(folders: list[str], name: str) -> int | None:
    if not name.endswith(MARKDOWN):
        return None
    # A numbered record may sit in a category's folder, one level down.
    levels = 2 if name[0].isdigit() or name.startswith("adr") else 1
    for depth in range(len(folders) - 1, max(len(folders) - levels, 0) - 1, -1):
        if "".join(_words(folders[depth])) in _ADR_FOLDERS:
            words = set(_words(name.rpartition(".")[0])) - _ADR_NAME_FILLER - _TEMPLATE_SIZES
            if (words and words <= _NOT_ADRS) or name.startswith("readme."):
                return None
            if folders[-1] in ("template", "templates"):
                return None
            # Records kept under a package's docs are about the package, not about its docs.
            return next((at for at in range(depth) if folders[at] in _DOC_FOLDERS), depth)
    return None
