"""Finds the files and folders that a shell command or a patch names, without running anything."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice

_MAX_CHARS, _MAX_WORDS = 100_000, 2000  # that are read of one command line
_MAX_NESTING = 3  # of `sh -c`
_MAX_PATH_CHARS = 1024
# The patterns are compiled on first use, since every hook loads this module.
_NOT_IN_PATHS = r"[\0\n\ud800-\udfff]"
_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)"
_DIFFED_FILE = r"(?m)^--- .*\n\+\+\+ (?:b/)?([^\t\n]+)"
_QUOTED = r"""'([^']*+)'?|"((?:[^"\\]++|\\.?)*+)"?|\\(.?)"""
_TOKEN = (
    r"(?s)#[^\n]*|\\\n|(?P<redirection>(?:\d|&)?(?:<<[<-]?|>[>&|]?|<&?))|(?P<end>[;&|()`\n])"
    rf"""|(?P<word>(?:[^\s;&|()<>`'"\\]+|{_QUOTED})+)"""
)
# Words that come before the program's name.
_PREFIXES = frozenset(
    ("!", "{", "command", "do", "elif", "else", "env", "exec", "if", "nice", "nohup", "sudo")
) | {"then", "time", "timeout", "until", "while", "xargs"}
_SHELLS = ("sh", "bash", "zsh", "dash", "pwsh", "powershell")
_TAKES_NO_PATHS = ("echo", "printf", "export", "which", "memsync", "}", "done", "fi")
_TAKES_PATTERN_FIRST = ("grep", "egrep", "fgrep", "rg", "ag", "ack", "fd", "sed", "awk", "jq")
_PATTERN_OPTIONS = ("-e", "-f", "--regexp", "--expression", "--file", "--files")
_OPTIONS_WITH_VALUE = ("-A", "-B", "-C", "-m", "-g", "-t", "-T", "--glob", "--type", "--regexp")
_TAKES_SUBCOMMAND = {"git", "make", "npm", "pnpm", "yarn", "bun", "cargo", "go", "uv", "docker"}
_VIEWERS = frozenset(
    ("cat", "head", "tail", "nl", "less", "bat", "ls", "tree", "find", "wc", "sort", "uniq", "cut")
) | {"cd", "pwd", "echo", "printf", "diff", "get-content", "select-string", *_TAKES_PATTERN_FIRST}
_GIT_VIEWERS = ("diff", "show", "log", "blame", "grep", "status", "ls-files")


def absolute(path: str, folder: str) -> str:
    """Returns a normal, absolute path without touching the disk, or "" if it cannot be a path."""
    if not path or len(path) > _MAX_PATH_CHARS or re.search(_NOT_IN_PATHS, path):
        return ""
    if path.startswith("~/"):
        path = os.path.expanduser(path)
    joined = os.path.join(folder, path)
    return os.path.abspath(joined) if "\0" not in joined else ""


def local_path(named: str) -> str:
    """Makes a path of a file's name, which editors built on VS Code may give as a URI."""
    if named.startswith("file://"):
        from urllib.parse import unquote  # noqa: PLC0415 - slow to import

        named = unquote(named.removeprefix("file://"))
    is_drive = sys.platform == "win32" and named[:1] == "/" and named[2:3] == ":"
    return named[1:] if is_drive else named


def before_wildcard(pattern: str) -> str:
    """Returns the folder in which a glob starts to match, or all of a path that is no glob."""
    first = min((at for sign in "*?[{" if (at := pattern.find(sign)) >= 0), default=-1)
    return pattern if first < 0 else pattern[:first].rpartition("/")[0]


def patched_paths(patch: str, folder: str) -> list[str]:
    """Returns the files that an `apply_patch` text or a unified diff changes."""
    names = re.findall(_PATCHED_FILE, patch) if "*** " in patch else []
    if not names and "\n+++ " in patch:
        names = re.findall(_DIFFED_FILE, patch)
    return [absolute(name.strip(), folder) for name in names if name != "/dev/null"]


def command_paths(command: str, folder: str, depth: int = 0) -> Iterator[str]:
    """Yields the existing paths that a command line names, and those that it writes or patches.

    A command that names none, after a `cd`, counts for the folder that it runs in.
    """
    start, outer = folder, []
    for step in _steps(command):
        program, arguments = step.program, step.arguments
        if program in ("cd", "pushd", "set-location"):
            # Claude Code reports the folder after the command has run, so it may be there already.
            target = absolute(arguments[-1], folder) if arguments else ""
            folder = target if os.path.isdir(target) else folder
        elif program in _SHELLS and len(arguments) > 1 and _is_command_option(arguments[-2]):
            if depth < _MAX_NESTING:
                yield from command_paths(arguments[-1], folder, depth + 1)
        elif program or step.written:
            paths = list(filter(None, _step_paths(step, folder)))
            yield from paths or ([folder] if folder != start and not step.is_piped else [])
        if step.end == "(":
            outer.append(folder)
        elif step.end == ")" and outer:
            folder = outer.pop()


def simple_commands(command: str, depth: int = 0) -> Iterator[str]:
    """Yields each command in a command line, without its quotes or words such as `sudo`."""
    for step in _steps(command):
        words = step.arguments
        if step.program in _SHELLS and len(words) > 1 and _is_command_option(words[-2]):
            yield from simple_commands(words[-1], depth + 1) if depth < _MAX_NESTING else ()
        elif step.name:
            yield " ".join((os.path.basename(step.name), *words))


def here_documents(command: str, folder: str) -> Iterator[tuple[str, str]]:
    """Yields the absolute path of each file that is written from a here-document, and its text."""
    for step in _steps(command):
        if step.program == "cd" and step.arguments:
            folder = absolute(step.arguments[-1], folder) or folder
        elif step.program in ("cat", "tee") and step.stdin:
            names = step.arguments if step.program == "tee" else step.written
            yield from ((absolute(name, folder), step.stdin) for name in names if name[:1] != "-")


def only_shows_files(command: str) -> bool:
    """Says whether all that a command line prints is the content or the names of files."""
    return all(
        step.program in _VIEWERS
        or (step.program == "git" and any(word in _GIT_VIEWERS for word in step.arguments[:3]))
        for step in _steps(command)
        if step.program
    )


class _Step:
    """One simple command. `is_piped` says that it reads the output of the one before."""

    def __init__(self, *, is_piped: bool = False) -> None:
        self.is_piped, self.name, self.program, self.end, self.stdin = is_piped, "", "", "", ""
        self.arguments: list[str] = []
        self.read: list[str] = []
        self.written: list[str] = []

    def add(self, word: str) -> None:
        if self.name:
            self.arguments.append(word)
        elif not (word in _PREFIXES or "=" in word or word[:1] in "-0123456789"):
            self.name, self.program = word, os.path.basename(word).lower().removesuffix(".exe")


def _steps(command: str) -> list[_Step]:
    """Splits a command line into simple commands. Any text gives some result."""
    command = command[:_MAX_CHARS]
    if sys.platform == "win32":  # where a backslash is far more often in a path than an escape
        command = re.sub(r"\\(?=[\w.])", "/", command)
    steps, token, at, redirection = [_Step()], re.compile(_TOKEN), 0, ""
    documents: list[tuple[_Step, str]] = []  # the here-documents that start on the next line
    for _ in range(_MAX_WORDS):
        if not (found := token.search(command, at)):
            break
        step, at = steps[-1], found.end()
        if found["redirection"]:
            redirection = found["redirection"].lstrip("0123456789&")
        elif end := found["end"]:
            step.end, redirection = end, ""
            steps.append(_Step(is_piped=end == "|" and bool(step.name)))
            while end == "\n" and documents:
                reader, delimiter = documents.pop(0)
                reader.stdin, at = _here_document(command, at, delimiter)
        elif found["word"]:
            word = _unquoted(found["word"])
            if not redirection:
                step.add(word)
            elif redirection in ("<<", "<<-"):
                documents.append((step, word))
            elif redirection == "<":
                step.read.append(word)
            elif redirection in (">", ">>", ">|"):
                step.written.append(word)
            redirection = ""
    return steps


def _here_document(command: str, start: int, delimiter: str) -> tuple[str, int]:
    """Returns the text up to the delimiter's line, and where the command line goes on."""
    at = start
    while at < len(command):
        end = command.find("\n", at) + 1 or len(command)
        if command[at:end].strip() == delimiter:
            return command[start:at], end
        at = end
    return command[start:], at


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return re.sub(
        f"(?s){_QUOTED}",
        lambda part: part[1] or part[3] or (part[2] or "").replace('\\"', '"'),
        word,
    )


def _is_command_option(word: str) -> bool:
    return word.lower() in ("-c", "-lc", "-ec", "-ic", "-command")


def _step_paths(step: _Step, folder: str) -> Iterator[str]:
    program, arguments = step.program, step.arguments
    written = [*step.written, *(arguments if program == "tee" else ())]
    for name in written:
        if "$" not in name and not name.startswith(("/dev/", "-")):
            yield absolute(name, folder)
    if program in {"git", "make", "pnpm"} and arguments[:1] == ["-C"] and arguments[1:]:
        folder, arguments = absolute(arguments[1], folder) or folder, arguments[2:]
        yield _existing(".", folder) if program != "git" else ""
    if program in ("apply_patch", "applypatch", "patch", "git"):
        yield from patched_paths("\n".join([step.stdin, *arguments]), folder)
    is_local_script = "/" in step.name and not os.path.isabs(step.name)
    for word in (*step.read, *_operands(program, arguments), *[step.name] * is_local_script):
        yield _existing(word, folder)


def _operands(program: str, arguments: list[str]) -> Iterator[str]:
    """Yields the arguments that may be paths: no option, pattern, message or subcommand."""
    if program in _TAKES_NO_PATHS:
        return
    if program == "git" and arguments[:1] == ["grep"]:
        program, arguments = "grep", arguments[1:]
    has_pattern = program in _TAKES_PATTERN_FIRST
    skips_first = program in _TAKES_SUBCOMMAND or (
        has_pattern and not any(word.partition("=")[0] in _PATTERN_OPTIONS for word in arguments)
    )
    with_value = (*_OPTIONS_WITH_VALUE, "-e") if has_pattern else ("-m", "-k", "-name", "-iname")
    words = iter(arguments)
    for word in words:
        if word in with_value or (word == "run" and program in ("npm", "pnpm", "yarn", "bun")):
            value = "".join(islice(words, 1))
            skips_first = skips_first and word != "run"
            if word in ("-g", "--glob") and "/" in value:
                yield value
        elif word.startswith("-"):
            if not word.startswith(("--exclude", "--ignore", "--message", "--regexp")):
                yield word.partition("=")[2]
        elif skips_first:
            skips_first = False
        else:
            yield word


def _existing(word: str, folder: str) -> str:
    """Returns the path in a word such as `a.py`, `a.py::test`, `HEAD:a.py` or `src/*.py`, or ""."""
    before, _, after = word.removesuffix("...").partition(":")
    for name in dict.fromkeys((word, before_wildcard(word), before, after)):
        if name.startswith(("/dev/", "//", "\\\\")):  # the last two would ask another machine
            continue
        if (path := absolute(name, folder)) and os.path.lexists(path):
            return path
    return ""
