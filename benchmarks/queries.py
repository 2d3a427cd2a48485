"""Retrieval tasks made from a repository's commits, and what counts as finding one's answer."""

import json
import os
import subprocess
import tempfile
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers import HOME
from memsync.code.languages import language_of
from memsync.code.sources import Unindexable, read_source
from memsync.learning import queries as history
from memsync.learning.queries import MIN_SUBJECT_CHARS, Piece, functions_in
from memsync.system import git
from memsync.system.files import replacing

EARLIER_COMMITS = 500  # that the query-blind control learns from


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
                with suppress(Unindexable):
                    source = read_source(str(copy), path)
                    files.append(Piece(path, 1, source.count(b"\n") + 1, source.decode()))
                    functions += functions_in(path, source)
    return files, functions


def queries_for(repo, count=60):
    """The latest commits that make a query, newest first."""
    found = {}
    with _touching(repo) as touched:
        for commit, subject in _commits(repo):
            wanted = len(subject) >= MIN_SUBJECT_CHARS and subject not in found
            if wanted and (gold := touched(commit)):
                found[subject] = Query(commit, subject, gold)
                if len(found) == count:
                    break
    return list(found.values())


def often_changed(repo, queries):
    """The functions that commits like these touched before the oldest of them, most often first."""
    commits = (commit for commit, _ in _commits(repo))
    next(commit for commit in commits if commit == queries[-1].commit)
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
    """Lists the id and subject of each commit that has one parent, newest first."""
    log = ("log", "-z", "--date-order", "--no-merges", "--min-parents=1", "--format=%H %B")
    for row in git.run_text(repo, *log).split("\0")[:-1]:
        commit, _, message = row.partition(" ")
        yield commit, message.strip().partition("\n")[0].strip()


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
        if commit not in known:
            known[commit] = history.touched_functions(repo, commit, objects) or []
        return tuple(
            _most_like(text, today[path, name])
            for path, name, text in known[commit]
            if (path, name) in today
        )

    with git.read_objects(repo) as objects:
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
