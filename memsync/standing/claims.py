"""Finds the files, symbols and commands that a text says exist."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from memsync.brain import fences

_MAX_CLAIM_CHARS = 300
_CLAUSE_CHARS = 160  # how far before and after a name its clause is read

_SHELLS = ("", "sh", "bash", "zsh", "shell", "console", "fish", "powershell")
_PIECE = re.compile(
    r"(?P<ticks>``?)(?P<span>[^`]{1,300}+)(?P=ticks)"
    r"|\[[^\[\]]{0,300}+\]\(<?(?P<link>[^()\s<>]{1,300}+)>?(?: \"[^\"]{0,200}+\")?\)"
    r"|(?P<command>\b(?:(?:npm|pnpm|yarn) run|(?<=[Rr]un )make) \w[\w:.-]{0,80}+)"
    r"|(?P<word>[^\s`\[]++)"
)
_PATH = re.compile(r"[\w.@+\[\]()/-]+")
_LOCATION_SUFFIX = re.compile(r"(?::\d[\d:,-]*|#.*|::?[A-Za-z_][\w:.]*(?:\(\))?)$")
_SYMBOL = re.compile(r"(?:new |await |@)?([A-Za-z_]\w*+(?:(?:\.|::|#)[A-Za-z_]\w*+)*+)(\(.*\))?")
_COMPOUND_NAME = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]")
_LOOKS_LIKE_COMMAND = re.compile(r"\s|^\./")
_SUFFIXES = """
    py pyi ts tsx js jsx mjs cjs mts cts go rs java kt rb php c h cc cpp hpp cs swift scala ex exs
    vue svelte sh bash ps1 sql proto graphql prisma tf md mdx mdc rst txt json jsonc yaml yml toml
    ini cfg conf xml html css scss lock csv png svg
"""
SUFFIXES = frozenset(_SUFFIXES.split())
_PLACEHOLDER = re.compile(
    r"(?<![A-Za-z])(?:[Mm]y|[Yy]our|[Ss]ome|[Ff]oo|[Bb]ar|[Bb]az|[Ee]xample|[Xx]yz|[Nn]ew)(?![a-z])"
    r"|(?i:xxx|yyyy|nnn|path/to|(?:file|package|module|feature|component|test)[_-]?name)"
    r"|\b(?:MY|YOUR|NAME|X)(?![A-Za-z])|Foo|Here\b|\.\.\.|\bmy[a-z]|\[|\bfile\.|\bname\b"
)

# Words in a name's clause can show that the text does not say that it exists.
_CLAUSE_BREAK = re.compile(
    r"(?<!e\.g)(?<!i\.e)[.!?;]\s|\s[—–-]\s|—|\||,\s(?=use|call|run|see|but|go)"
)
_DENIED_BEFORE = re.compile(
    r"\b(?:not|never|no|avoid|instead of|rather than|without|formerly|previously|used to|"
    r"removed|deleted|dropped|renamed|replace[sd]|deprecated|(?:moved|migrated) (?:away )?from)\b"
    r"(?! forget)(?!.*\b(?:use|to|by|with|outside|except|in favou?r of)\W*$(?<!not use )"
    r"(?<!never use )(?<!used to ))|n['’]t\b(?! forget)|❌"
    r"|\b(?:creat|generat|scaffold|produc|emit|output)(?:e|es|s|ed|ing)?\b"
    r"(?: (?:an?|the|new|file|folder|directory|called|named|at|as|to|in|into)\b)*\W*$"
    r"|\b(?:add|write|introduce)(?: (?:an?|new|file|called|named)\b)*\W*$"
    r"|\b(?:the old|branch(?:es)?|upstream)\W*$"
)
_DENIED_AFTER = re.compile(
    r"\b(?:was|were|is|are|been|be|got) (?:\w+ )?(?:removed|deleted|dropped|renamed|moved|replaced|"
    r"deprecated|retired|gone|obsolete|generated|created|(?:git-?)?ignored|banned|forbidden)\b"
    r"|\bno longer\b|(?:\bnot|n['’]t) (?:exist|be used)|\bused to\b|^\W*branch\b|^\W*(?:→|->) ?`"
    r"|^\W*\((?:removed|deprecated|generated|optional|git-?ignored|not committed)"
    r"|\bif (?:it exists|present|any)\b|^\W*(?:in|of|from) (?:that|their|the \S+) repo"
)
_HEDGE = re.compile(
    r"\b(?:e\.g|examples?|for instance|such as|like|if|optional|may|might|would|could|will|"
    r"new|add|creat\w+|generat\w+|writes?|written|sav\w+|named?|naming|users?['’]s?|their|"
    r"repo|repository|library|upstream|external|planned|todo)\b"
)


class Claim(NamedTuple):
    """A name in a text, which the text treats as existing."""

    type: str  # path, link, symbol or command
    text: str  # a call ends in "()"
    line: int  # from 0
    is_firm: bool  # if not, it may be an example, and is reported only if git once had it


def find_claims(text: str) -> Iterator[Claim]:
    is_shell, cd_prefix, lead = False, "", ""
    for number, (line, fence, goes_on) in enumerate(fences.marked(text)):
        if fence != goes_on:
            language = re.split(r"\W", line.partition(goes_on or fence)[2].strip())[0]
            is_shell, cd_prefix = language.lower() in _SHELLS, ""
        elif fence:
            command = line.strip().removeprefix("$ ")
            if not command or command.startswith("#"):
                continue
            if is_shell and len(command) <= _MAX_CLAIM_CHARS and not _DENIED_BEFORE.search(lead):
                is_firm = not _PLACEHOLDER.search(command)
                yield Claim("command", cd_prefix + command, number, is_firm)
                if command.startswith("cd "):
                    cd_prefix = command.partition("&&")[0].partition(" #")[0] + " && "
        elif line.strip():
            is_item = line.lstrip()[0] in "-*+0123456789"
            yield from _claims_in_prose(line, number, lead if is_item or lead[-1:] != ":" else "")
            if not is_item:  # it introduces a list or a fence, or its sentence goes on
                is_label = line.lstrip().startswith("#")
                lead = "" if is_label else _clause_before(line.rstrip("* ") + " ").strip()
        elif not lead.endswith(":"):
            lead = ""


def _clause_before(text: str) -> str:
    return str(_CLAUSE_BREAK.split(text[-_CLAUSE_CHARS:].lower())[-1])


def _claims_in_prose(line: str, number: int, lead: str) -> Iterator[Claim]:
    for piece in _PIECE.finditer(line):
        if found := _classify(piece):
            start, end = piece.span()
            before = _clause_before(f"{lead} {line[max(0, start - _CLAUSE_CHARS) : start]}")
            after = _CLAUSE_BREAK.split(
                line[piece.start() + len(piece[0].rstrip(".;")) : end + _CLAUSE_CHARS]
            )
            said, rest = before.replace("`", ""), after[0].lower()
            if not (_DENIED_BEFORE.search(said) or _DENIED_AFTER.search(rest)):
                is_hedged = _HEDGE.search(said) or _PLACEHOLDER.search(found[1])
                yield Claim(*found, number, not is_hedged)


def _classify(piece: re.Match[str]) -> tuple[str, str] | None:
    """Returns the type and text of the claim that a piece of a line makes, if it makes one."""
    if command := piece["command"]:
        return "command", command.rstrip(".:")
    if link := piece["link"]:
        link = unquote(link.removeprefix("mdc:").partition("#")[0].partition("?")[0])
        is_local = link.isprintable() and _PATH.fullmatch(link.replace(" ", "_"))
        return ("link", link) if is_local and not link.startswith(("//", "www.")) else None
    if word := piece["word"]:
        if len(word) > _MAX_CLAIM_CHARS or not ("/" in word or "." in word[:-1] or "()" in word):
            return None
        word = word.lstrip("(\"'*@").rstrip(".,;:!?\"'*")
        if (symbol := _SYMBOL.fullmatch(word)) and symbol[2] == "()":
            return "symbol", word
        path = as_path(word.rstrip(")"))
        return ("path", path) if path and (has_suffix(path) or path.endswith("/")) else None
    span = piece["span"].strip()
    symbol = _SYMBOL.fullmatch(span)
    if not (symbol and symbol[2]) and (path := as_path(span)):
        return "path", path
    if symbol and (
        symbol[2] or _COMPOUND_NAME.search(span) or re.match(r"[A-Z]\w*[a-z]\w*[.:]", span)
    ):
        return "symbol", f"{symbol[1]}()" if symbol[2] else symbol[1]
    return ("command", span.removeprefix("$ ")) if _LOOKS_LIKE_COMMAND.search(span) else None


def as_path(word: str) -> str | None:
    """Returns the path that a word names, if any, without a line or symbol that follows it."""
    path = _LOCATION_SUFFIX.sub("", word)
    if not _PATH.fullmatch(path) or path.startswith(("@", "-", "//")) or not path.strip("./"):
        return None
    if "/" in path.rstrip("/") and re.match(r"[\w.-]+\.(?:com|org|net|io|dev|in|ai)/", path):
        return None
    return path if "/" in path or has_suffix(path) else None


def has_suffix(path: str) -> bool:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return bool(stem) and suffix in SUFFIXES
