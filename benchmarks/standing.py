"""Are entries marked when their code changes, and only then? And how long does `check` take?

    python -m benchmarks.standing REPO... [--symbols 200] [--commits 200]

Seeded symbols are cited in a scratch clone, and the later commits of its first-parent history are
replayed. The independent account is `git log -L`, on the symbol's lines: it follows them through
diffs, and knows nothing of our parsers. It runs on a mirror of that history in reverse, since it
only goes back. Lines that differ only in spaces, comments, quotes and closing commas count as
reformatted, and lines that are in another file count as moved.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import median

import memsync
from benchmarks.large import acting
from benchmarks.reading import timed
from benchmarks.rig import BIN, Prose, User, prepare, ratio, report
from memsync.code.extract import extract
from memsync.code.languages import language_of
from memsync.code.roles import is_auxiliary, is_test
from memsync.code.sources import Unindexable, read_source

_CHECKPOINTS = 4
_IGNORED = r'(?s)""".*?"""|/\*.*?\*/|(?:(?<=\s)|^)(?:#|//)[^\n]*|\bexport\b|[\s;]'


def git(repo, *words, stdin=None):
    identity = ["-c", "user.name=Ana", "-c", "user.email=ana@example.com"]
    command = ["git", "-C", repo, *identity, *words]
    return subprocess.check_output(command, input=stdin, text=True, errors="replace")


def bare(text):
    return re.sub(r",(?=[)\]}]|$)", "", re.sub(_IGNORED, "", text).replace("'", '"'))


def sample(repo, count):
    """Seeded symbols outside tests, each the only one of its name in its file, with their text."""
    found = []
    for path in git(repo, "ls-files").splitlines():
        if (language := language_of(path)) and not (is_test(path) or is_auxiliary(path)):
            try:
                source = read_source(str(repo), path)
            except Unindexable:
                continue
            symbols, lines = extract(language, source).symbols, source.decode().split("\n")
            names = Counter(symbol.qualified for symbol in symbols)
            found += [
                (path, each, "\n".join(lines[each.start_line - 1 : each.end_line]))
                for each in symbols
                if names[each.qualified] == 1 and each.kind != "module"
            ]
    return random.Random(1).sample(found, min(count, len(found)))


def reversed_history(repo, commits):
    """The last commit of a history that has these trees, the latest first."""
    tip = []
    for commit in reversed(commits):
        tip = ["-p", git(repo, "commit-tree", f"{commit}^{{tree}}", *tip, "-m", "Back").strip()]
    return tip[1]


def account(repo, tip, path, symbol, text):
    """What git says became of the lines: untouched, reformatted, moved, changed or removed."""
    span = f"-L{symbol.start_line},{symbol.end_line}:{path}"
    *steps, last = git(repo, "log", span, "--format=%x00%P", tip).split("\0")[1:]
    parents, _, diff = last.partition("\n")
    if not (steps or parents):
        return "untouched"
    now = "\n".join(line[1:] for line in diff.partition("\n@@")[2].split("\n")[1:])
    if not parents and bare(now) == bare(text):
        return "reformatted"
    holders = subprocess.run(["git", "grep", "-lF", symbol.name], cwd=repo, capture_output=True)
    texts = ((repo / each).read_text(errors="replace") for each in holders.stdout.decode().split())
    # A symbol that has only grown at its end still has all of its old text.
    has_grown = not parents and bare(now).startswith(bare(text))
    if not has_grown and any(bare(text) in bare(each) for each in texts):
        return "moved"
    return "removed" if parents else "changed"


def replay(source, folder, symbols, count):
    """Counts the symbols by git's account and by whether they are marked, at each checkpoint."""
    user = User(folder, "ana")
    git(user.repo, "fetch", "-q", source.resolve(), "HEAD")
    commits = git(user.repo, "rev-list", "--first-parent", f"-n{count + 1}", "FETCH_HEAD").split()[
        ::-1
    ]
    git(user.repo, "checkout", "-qB", "main", commits[0])
    with acting(user):
        brain, cited = memsync.init(user.repo, name="ana"), {}
        for number, (path, symbol, text) in enumerate(sample(user.repo, symbols)):
            entry = brain.add(f"Lesson {number}", cite=[f"{path}#{symbol.qualified}"]).entry
            cited[entry.id] = path, symbol, text
        for step in range(1, _CHECKPOINTS + 1):
            done = commits[: (len(commits) - 1) * step // _CHECKPOINTS + 1]
            git(user.repo, "merge", "-q", "--ff-only", done[-1])
            tip, counts = reversed_history(user.repo, done), Counter()
            for entry in (each for each in brain.effective().entries if each.id in cited):
                truth = account(user.repo, tip, *cited[entry.id])
                counts[truth, is_marked := entry.standing in ("changed", "gone")] += 1
                if is_marked != (truth in ("changed", "removed")) and step == _CHECKPOINTS:
                    print(f"  {entry.cites[0]} is {entry.standing}; by git it is {truth}")
            yield counts


def show(name, counts):
    def share(truths):
        marked, total = (
            sum(counts[t, m] for t in truths for m in ms) for ms in ([True], [True, False])
        )
        return marked / max(total, 1), f"{marked} of {total} ({marked / max(total, 1):.1%})"

    found, figure = share(("changed", "removed"))
    report(f"{name}: changes and removals marked", figure, "95%", found >= 0.95)
    wrong, figure = share(("untouched", "reformatted", "moved"))
    report(f"{name}: other code marked", figure, "under 5%", wrong < 0.05)
    report(f"{name}: reformatted or moved, marked", share(("reformatted", "moved"))[1])


def time_check(folder):
    """`check` of 20 files among 5,000, and a hook, with 100 citations and 20 patterns."""
    user, prose = User(folder, "ben"), Prose(3)
    body = "LIMIT_{0} = 30\n" + "".join(
        f"\n\ndef step_{{0}}_{n}(x):\n    return x + {n}\n" for n in range(30)
    )
    paths = [user.repo / f"packages/p{n % 50}/m{n}.py" for n in range(5000)]
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(body.format(number))
    git(user.repo, "add", ".")
    git(user.repo, "commit", "-qm", "Start")
    prose.write_rows(folder / "rows.jsonl", 1000)
    user.ask("init")
    user.ask("import", folder / "rows.jsonl")
    with acting(user):
        brain = memsync.open(user.repo)
        for number, path in enumerate(paths[:100]):
            forbid = [rf"\beval{number}\("] if number < 20 else []
            brain.add(
                f"Lesson {number}",
                layer=path.parent,
                cite=[f"{path}#LIMIT_{number}"],
                forbid=forbid,
            )
    for path in paths[:20]:
        path.write_text(path.read_text().replace("= 30", "= 5"))
    seconds, said = timed([BIN / "memsync", "check", "--json"], user)
    assert len(json.loads(said)["outdated"]) == 20
    report("a first check of 20 files among 5,000", f"{seconds:.2f} s", "under 2 s", seconds < 2)
    runs = {"bare": [], "unchanged": [], "changed": []}
    for turn in range(15):
        runs["bare"].append(timed([sys.executable, "-c", "pass"], user)[0])
        for name, path in (("unchanged", paths[30]), ("changed", paths[0])):
            read = {
                "tool_name": "Read",
                "tool_input": {"file_path": str(path)},
                "cwd": str(user.repo),
            }
            seconds, said = timed(
                [BIN / "memsync", "hook", "after-tool"],
                user,
                read | {"session_id": f"{name}{turn}"},
            )
            assert b"Lesson" in said and (b"has changed" in said) == (name == "changed")
            runs[name].append(seconds)
    for name in ("unchanged", "changed"):
        ratio(
            f"a hook, cited code {name} / bare start", median(runs[name]), median(runs["bare"]), 6
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repos", nargs="*", type=Path)
    parser.add_argument("--symbols", type=int, default=200)
    parser.add_argument("--commits", type=int, default=200)
    chosen = parser.parse_args()
    prepare()
    total = Counter()
    for repo in chosen.repos:
        with tempfile.TemporaryDirectory() as name:
            print(repo)
            *_, last = steps = list(replay(repo, Path(name), chosen.symbols, chosen.commits))
        marked = (sum(n for (_, is_marked), n in each.items() if is_marked) for each in steps)
        report(
            "  marked after each quarter of the commits",
            f"{', '.join(map(str, marked))} of {last.total()}",
        )
        show("  last", last)
        total += last
    if total:
        show("all", total)
    with tempfile.TemporaryDirectory() as name:
        time_check(Path(name))


if __name__ == "__main__":
    main()
