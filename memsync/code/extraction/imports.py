"""A file's imports, one name at a time, and which of them nothing in the file can be using."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from memsync.code.extraction.syntax import Nesting, Syntax
from memsync.code.facts import Import
from memsync.code.languages import Language

_LAST_PART = re.compile(r"(.*)(?:::|\.|\\)(.*)")
_EXCUSE = re.compile(rb"noqa|unused|eslint-disable|@ts-|biome-ignore|pyright: *ignore", re.I)
_WORDS_ONLY = bytes(byte if chr(byte).isalnum() or byte == 95 else 32 for byte in range(128))
_WORDS_ONLY += b" " * 128
_SIDE_EFFECTS = frozenset({"__future__", "readline", "rlcompleter"})
FACADE = 3  # so many unused names, if they are most of a file's imports, are there for others


def _path(base: str, written: str) -> tuple[str, str, str]:
    if written == "self":
        written, base = base, ""
    elif base:
        written = base + _separator(base) + written
    parts = _LAST_PART.fullmatch(written)
    return (parts[1], parts[2], parts[2]) if parts else (written, "", written)


def _all(base: str, written: str) -> tuple[str, str, str]:
    written = written.rstrip("*:._\\") if written.endswith(("*", "._")) else written
    return _separator(base).join(filter(None, (base, written))), "*", ""


def _separator(base: str) -> str:
    return "\\" if "\\" in base or base[:1].isupper() else "::"


# From the statement's module and the captured text: the module, the name and the usual alias.
_FORMS: dict[str, Callable[[str, str], tuple[str, str, str]]] = {
    "import.module": lambda _, written: (written, "", ""),
    "import.root": lambda _, written: (written, "", written.partition(".")[0]),
    "import.child": lambda _, written: (f"self::{written}", "", written),
    "import.path": _path,
    "import.member": lambda base, written: (base, written, written),
    "import.all": _all,
    "import.default": lambda base, written: (base, "default", written),
    "import.namespace": lambda base, written: (base, "", written),
    "import.main": lambda _, written: ("", written, "default"),
}
_CAPTURES = frozenset(_FORMS)


def imports_of(syntax: Syntax, language: Language) -> tuple[tuple[Import, ...], set[int]]:
    """The imports, and where the names that they bind stand: those are not variables."""
    statements = sorted(
        {(*m["import"][0].byte_range, *m["from"][0].byte_range) for m in syntax.matches("import")}
    )
    nesting = Nesting(statement[:2] for statement in statements)
    bases: list[str] = []
    for (_, _, start, end), parent in zip(statements, nesting.parents, strict=True):
        outer = bases[parent][:500] + "::" if parent >= 0 else ""
        bases.append(outer + _unquoted(syntax.text(start, end, 500)))
    passing, kept = Nesting(syntax.spans("passed_on")), Nesting(syntax.spans("kept"))
    checked = re.compile(language.checked or "(?!)")
    found: dict[int, Import] = {}
    bound = set()
    own = [statement[2:] for statement in statements]  # text that is no use of a name
    for capture, match in syntax.of_any(_CAPTURES):
        start, end = match[capture][0].byte_range
        if start in found:
            continue
        held_by = nesting.at(start)
        base = bases[held_by] if held_by >= 0 else ""
        module, name, alias = _FORMS[capture](base, _unquoted(syntax.text(start, end, 500)))
        passed_on = capture == "import.main" or passing.at(start) >= 0
        spans = [(start, end)]
        # Importing a submodule may be done for what loading it does.
        needed = capture == "import.child" or (capture == "import.root" and alias != module)
        if "alias" in match:
            spans.append(match["alias"][0].byte_range)
            alias = _unquoted(syntax.text(*spans[1]))
            needed = alias == (name or module)  # `import a as a` says that it is for others
        if module:
            bound.add(spans[-1][0])
        if not passed_on:
            own += spans
        line = syntax.line(start)
        first_line = syntax.line(statements[held_by][0]) if held_by >= 0 else line
        suspect = (
            bool(alias and checked.match(alias))
            and not (needed or passed_on or module in _SIDE_EFFECTS or kept.at(start) >= 0)
            and not _excused(syntax, first_line, line)
        )
        if module or name:
            found[start] = Import(module, name, alias, line, passed_on, suspect)
    # A module that is taken apart may also be matched whole.
    counts = Counter(map(nesting.at, found))
    for index, (_, _, start, _) in enumerate(statements):
        if counts[index] > 1 and start in found and not found[start].name:
            del found[start]
    return _with_dead_marked(syntax, [found[start] for start in sorted(found)], own), bound


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if text[:1] in ('"', "'", "`", "<") else "".join(text.split())


def _excused(syntax: Syntax, first_line: int, line: int) -> bool:
    """Whether a note to a linter stands on the name's line, the statement's, or the one above."""
    starts = syntax.line_starts
    return any(
        _EXCUSE.search(syntax.source, starts[low], min(starts[high], starts[low] + 400))
        for low, high in ((max(first_line - 2, 0), first_line), (line - 1, line))
    )


def _with_dead_marked(
    syntax: Syntax, imports: list[Import], own: list[tuple[int, int]]
) -> tuple[Import, ...]:
    """A suspect is dead if its name is nowhere else, not even in a string or a comment."""
    if not any(item.dead for item in imports):
        return tuple(imports)
    text = bytearray(syntax.source.translate(_WORDS_ONLY))
    for start, end in own:
        text[start:end] = b" " * (end - start)
    words = set(bytes(text).split())
    # One path may start at a name that another brought in.
    words.update(item.module.partition("::")[0].encode() for item in imports if _is_path(item))
    suspects = {item.alias for item in imports if item.dead}
    unused = {name for name in suspects if _is_word(name) and name.encode() not in words}
    if len(unused) >= FACADE and 2 * len(unused) > len(suspects) and _can_pass_on(syntax):
        unused.clear()
    return tuple(item._replace(dead=item.dead and item.alias in unused) for item in imports)


def _is_path(item: Import) -> bool:
    return item.name != "" and item.module != item.alias and "/" not in item.module


def _is_word(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _can_pass_on(syntax: Syntax) -> bool:
    """Whether other files can take from this one what it merely imports."""
    return syntax.language.name == "python"
