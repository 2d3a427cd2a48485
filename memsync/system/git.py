"""Asks the user's own git what it ignores."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

MIRROR = ".memsync-mirror"
NEVER_ENTERED = {".git", ".hg", ".svn", ".jj", ".memsync", MIRROR, "node_modules", "__pycache__"}
# A folder that holds one of these is another repository, or an installed environment.
FOREIGN = (".git", "pyvenv.cfg", "conda-meta")
# Where git cannot say what is ignored.
USUALLY_IGNORED = {
    *("venv", ".venv", "site-packages", ".tox", ".nox", ".mypy_cache", ".pytest_cache"),
    *(".ruff_cache", ".cache", "vendor", "bower_components", "Pods", "target", "dist", "build"),
    *(".next", ".nuxt", ".turbo", ".yarn", ".pnpm-store", ".gradle", ".terraform"),
}
# A git hook exports these for its own repository or a temporary index.
_REDIRECTS = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}
_UNTRACKED = ["--others", "--exclude-standard", *(f"--exclude={n}/" for n in sorted(NEVER_ENTERED))]
_TIMEOUT = 20


def git_program() -> str:
    """Given a bare name, Windows would run a git.exe in the working directory: the checkout's."""
    if sys.platform != "win32":
        return "git"
    for folder in os.get_exec_path():
        program = os.path.join(folder.strip('"'), "git.exe")
        if os.path.isabs(program) and os.path.isfile(program):
            return program
    raise FileNotFoundError(errno.ENOENT, "it is not on the PATH")


def in_git(root: str) -> bool:
    """Git itself would also answer for a repository somewhere above."""
    return os.path.lexists(os.path.join(root, ".git"))


def settings(root: str) -> tuple[str, list[str]] | None:
    """The index, and the files besides `.gitignore` that decide what is ignored.

    None if git is missing or does not accept the folder.
    """
    names = ("index", "info/exclude", "config", "config.worktree")
    answer = ask(root, ["rev-parse", *(word for name in names for word in ("--git-path", name))])
    if not answer:
        return None
    index, *files = answer.splitlines()
    home = os.path.expanduser("~")
    user = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config"), "git")
    chosen = (ask(root, ["config", "--path", "core.excludesFile"]) or "").rstrip("\n")
    files += [
        chosen or os.path.join(user, "ignore"),
        os.path.join(user, "config"),
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.join(home, ".gitconfig"),
    ]
    return os.path.join(root, index), [os.path.join(root, file) for file in files]


@contextmanager
def listing(root: str) -> Iterator[Callable[[], list[str] | None]]:
    """Sets git to list the files that are tracked or could be, deleted ones too.

    Call what it yields to wait for them. That gives None if git cannot say.
    """
    if not in_git(root):
        yield lambda: None
        return
    arguments = ["ls-files", "-z", "--cached", *_UNTRACKED]
    with _started(root, arguments) as finish:
        yield lambda: None if (answer := finish("")) is None else answer.split("\0")[:-1]


def untracked_files(root: str) -> list[str]:
    """Those that are not ignored."""
    answer = ask(root, ["ls-files", "-z", *_UNTRACKED]) or ""
    return [path for path in answer.split("\0")[:-1] if not path.endswith("/")]


def matching(root: str, paths: Collection[str]) -> set[str] | None:
    """The paths that an ignore pattern matches, tracked or not. None if git cannot say."""
    return _check(root, paths, ["--no-index"])


def untracked(root: str, matched: Collection[str]) -> set[str]:
    """Of matching paths, those really ignored: git tracks nothing at or under them.

    Git searches its whole index for each path here, which is why this is a second step.
    """
    found = _check(root, matched, [])
    if found is not None:
        return found
    # One path inside a submodule makes git fail for them all.
    rows = (ask(root, ["ls-files", "-z", "--stage"]) or "").split("\0")
    modules = tuple(row.partition("\t")[2] + "/" for row in rows if row.startswith("160000 "))
    inside = {path for path in matched if path.startswith(modules)}
    return inside | untracked(root, set(matched) - inside) if inside else set(matched)


def ignored(root: str, paths: Collection[str]) -> set[str]:
    if not in_git(root):
        return set()
    return untracked(root, matching(root, paths) or ())


def possibly_ignored(root: str, paths: Collection[str]) -> set[str]:
    """As `ignored`, but all of them if git cannot say, so that no personal file is shared."""
    matched = matching(root, paths) if in_git(root) else set()
    return set(paths) if matched is None else untracked(root, matched)


def tracks(root: str, path: str) -> bool | None:
    """Whether git tracks anything at or under a path, in any letter case. None if it cannot say."""
    if not in_git(root):
        return False
    answer = ask(root, ["ls-files", "--", f":(icase,literal){path}"])
    return None if answer is None else bool(answer)


def _check(root: str, paths: Collection[str], options: list[str]) -> set[str] | None:
    if not paths:
        return set()
    # The prefix keeps a leading colon from being read as pathspec magic.
    asked = "".join(f"./{path}\0" for path in paths)
    answer = ask(root, ["check-ignore", *options, "-z", "--stdin"], asked)
    if answer is None:
        # One path that git refuses makes it fail for them all.
        fit = [path for path in paths if not _is_beyond_git(root, path)]
        return _check(root, fit, options) if 0 < len(fit) < len(paths) else None
    return {path.removeprefix("./") for path in answer.split("\0") if path}


def _is_beyond_git(root: str, path: str) -> bool:
    """Whether a path leaves the worktree, or goes through a link."""
    parts = os.path.normpath(path).split(os.sep)
    depths = range(1, len(parts) + path.endswith("/"))
    return parts[0] == ".." or any(os.path.islink(os.path.join(root, *parts[:n])) for n in depths)


def ask(root: str, arguments: list[str], given: str = "") -> str | None:
    """What git prints, or None if it fails."""
    with _started(root, arguments) as finish:
        return finish(given)


@contextmanager
def _started(root: str, arguments: list[str]) -> Iterator[Callable[[str], str | None]]:
    """Yields a function that hands git its input and waits for its answer."""
    from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired

    def finish(given: str) -> str | None:
        try:
            answer, _ = git.communicate(os.fsencode(given), _TIMEOUT)
        except (OSError, TimeoutExpired):
            return None
        return os.fsdecode(answer) if git.returncode in (0, 1) else None  # 1: nothing matched

    words = ["-C", root, "-c", "core.fsmonitor=false", *arguments]
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _REDIRECTS and not name.endswith("_PATHSPECS")
    }
    try:
        git = Popen([git_program(), *words], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=env)
    except OSError:
        yield lambda _: None
        return
    with git:
        try:
            yield finish
        finally:
            git.kill()
