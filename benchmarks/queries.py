"""Retrieval tasks made from a repository's commits, and what counts as finding one's answer."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pygit2

from benchmarks.peers import HOME
from memsync.code.extract import extract
from memsync.code.languages import language_of
from memsync.code.sources import Unfit, read_source
from memsync.files import replacing

SHORTEST_SUBJECT = 25
MOST_FUNCTIONS = 3
EARLIER_COMMITS = 500  # that the query-blind control learns from


class Piece(NamedTuple):
    """Whole lines of a file: a function, a chunk or all of it."""

    path: str
    start_line: int
    end_line: int
    text: str
    name: str = ""
    comment: str = ""  # the one above it


class Query(NamedTuple):
    commit: str
    subject: str
    gold: tuple[Piece, ...]  # the functions that it touched, as they are at HEAD


@contextmanager
def history_free_copy(repo):
    """HEAD's files in a new repository with no commits, and a memsync home that goes with it."""
    with tempfile.TemporaryDirectory() as folder, _home(Path(folder, "home")):
        copy = Path(folder, Path(repo).resolve().name + "-copy")
        env = {**os.environ, "GIT_INDEX_FILE": f"{folder}/index"}
        # `git archive` would leave out whatever is marked export-ignore.
        for words in ["read-tree", "HEAD"], ["checkout-index", "-a", f"--prefix={copy}/"]:
            subprocess.run(["git", "-C", repo, *words], env=env, check=True)
        subprocess.run(["git", "init", "-q", copy], check=True)
        yield copy


@contextmanager
def _home(folder):
    before = os.environ.get("MEMSYNC_HOME", "")
    os.environ["MEMSYNC_HOME"] = str(folder)
    try:
        yield
    finally:
        os.environ["MEMSYNC_HOME"] = before


@cache
def corpus(repo):
    """HEAD's source files, and their functions."""
    files, functions = [], []
    with history_free_copy(repo) as copy:
        for path in sorted(file.relative_to(copy).as_posix() for file in copy.rglob("*")):
            if language_of(path):
                with suppress(Unfit):
                    source = read_source(str(copy), path)
                    files.append(Piece(path, 1, source.count(b"\n") + 1, source.decode()))
                    functions += _functions(path, source)
    return files, functions


def queries_for(repo, count=60):
    """The latest commits that make a query, newest first."""
    found = {}
    with _touching(repo) as touched:
        for commit in _commits(repo):
            subject = commit.message.strip().partition("\n")[0].strip()
            wanted = len(subject) >= SHORTEST_SUBJECT and subject not in found
            if wanted and (gold := touched(commit)):
                found[subject] = Query(str(commit.id), subject, gold)
                if len(found) == count:
                    break
    return list(found.values())


def often_changed(repo, queries):
    """The functions that commits like these touched before the oldest of them, most often first."""
    commits = _commits(repo)
    next(commit for commit in commits if str(commit.id) == queries[-1].commit)
    with _touching(repo) as touched:
        earlier = islice(commits, EARLIER_COMMITS)
        counts = Counter(function for commit in earlier for function in touched(commit))
    return [function for function, _ in counts.most_common()]


def is_hit(query, pieces):
    """Whether all of one gold function is there, in one piece or across several."""
    for gold in query.gold:
        near = [piece for piece in pieces if piece.path == gold.path]
        if all(
            any(piece.start_line <= number <= piece.end_line for piece in near)
            for number, line in enumerate(gold.text.split("\n"), gold.start_line)
            if line.strip()
        ):
            return True
    return False


def packet_hits(query, packet):
    """The same of a memsync packet, whose items count only if its text bears them out."""
    bodies = [item for item in packet.items if item.type == "symbol" and item.detail == "body"]
    shown = _squeezed(packet.text)
    present = tuple(gold for gold in query.gold if _squeezed(gold.text) in shown)
    return is_hit(query._replace(gold=present), bodies)


def _squeezed(text):
    return " ".join(text.split())


def _commits(repo):
    repository = pygit2.Repository(repo)
    walk = repository.walk(repository.head.target, pygit2.enums.SortMode.TIME)
    return (commit for commit in walk if len(commit.parent_ids) == 1)


@contextmanager
def _touching(repo):
    """Tells which functions of HEAD a commit touched: none, if it touched too many."""
    file = HOME / "queries" / f"{Path(repo).resolve().name}.json"
    known = json.loads(file.read_text()) if file.exists() else {}
    stored = len(known)
    today = {}
    for function in corpus(repo)[1]:
        today.setdefault((function.path, function.name), []).append(function)

    def touched(commit):
        if (key := str(commit.id)) not in known:
            known[key] = _touched(commit)
        return tuple(
            _most_like(text, today[path, name])
            for path, name, text in known[key]
            if (path, name) in today
        )

    yield touched
    if len(known) > stored:
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file, durable=False) as stream:
            stream.write(json.dumps(known).encode())


def _most_like(text, namesakes):
    """Overloads share a name, and only the one that was touched is the answer."""

    def likeness(function):
        then, now = set(text.split("\n")), set(function.text.split("\n"))
        return len(then & now) / len(then | now)

    return max(namesakes, key=likeness)


def _touched(commit):
    """The innermost functions around the lines that it removed and added."""
    trees = commit.parents[0].tree, commit.tree
    diff = trees[0].diff_to_tree(trees[1], context_lines=0, interhunk_lines=0)
    diff.find_similar(pygit2.enums.DiffFind.FIND_RENAMES)
    found = {}
    for number, delta in enumerate(diff.deltas):
        path = delta.new_file.path
        if not language_of(path):
            continue
        hunks = diff[number].hunks
        removed = [n for h in hunks for n in range(h.old_start, h.old_start + h.old_lines)]
        added = [n for h in hunks for n in range(h.new_start, h.new_start + h.new_lines)]
        sides = (trees[0], delta.old_file.path, removed), (trees[1], path, added)
        for tree, name, lines in sides:
            if lines and (blob := tree[name]).type_str == "blob":
                holders = _holders(path, blob.data.replace(b"\r\n", b"\n"))
                found |= {(path, holders[n].name): holders[n].text for n in lines if n in holders}
        if len(found) > MOST_FUNCTIONS:
            return []
    return [(*key, text) for key, text in found.items()]


@lru_cache(64)
def _holders(path, source):
    return {
        line: function
        for function in _functions(path, source.decode(errors="replace").encode())
        for line in range(function.start_line, function.end_line + 1)
    }


def _functions(path, source):
    lines = source.decode().split("\n")
    return [
        Piece(
            path,
            symbol.start_line,
            symbol.end_line,
            "\n".join(lines[symbol.start_line - 1 : symbol.end_line]),
            symbol.qualified,
            "\n".join(lines[symbol.doc_line - 1 : symbol.start_line - 1]),
        )
        for symbol in extract(language_of(path), source).symbols
        if symbol.kind in ("function", "method")
    ]
