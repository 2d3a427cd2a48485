"""Hooks, search and the code index in a generated monorepo of 50,000 files."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks.indexing import memory
from benchmarks.large import large
from benchmarks.reading import timed
from benchmarks.rig import BIN, ROOT, Prose, daemon, prepare, ratio, report

PACKAGES, FOLDERS, FILES = 200, 27, 250  # the last two in each package
_GIT = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.com", "-c", "gc.auto=0"]

_PYTHON = '''from {module} import {other}


def {name}(amount, {word}_id):
    """{about}."""
    return {other}(amount, {word}_id) + {number}
'''
_TYPESCRIPT = """import {{ {other} }} from "{module}";

/** {about}. */
export function {name}(amount: number, {word}Id: string): number {{
  return {other}(amount, {word}Id) + {number};
}}
"""


def generated():
    """The repository, made once. Clone it before changing it."""
    root = ROOT / ".peers" / "monorepo"
    if not root.exists():
        making = root.with_suffix(".partial")
        shutil.rmtree(making, ignore_errors=True)
        for path, text in _files(Prose(8)):
            (making / path).parent.mkdir(parents=True, exist_ok=True)
            (making / path).write_text(text)
        for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["repack", "-dq"]):
            subprocess.run([*_GIT, *words], cwd=making, check=True)
        making.rename(root)
    return root


def _files(prose):
    yield "AGENTS.md", _guide(prose)
    yield ".gitignore", "node_modules/\ndist/\n"
    yield "package.json", json.dumps({"private": True, "workspaces": ["packages/*"]})
    for number in range(PACKAGES):
        yield from _package(prose, number)


def _package(prose, number):
    """One in four is Python. Each file calls an earlier one of its package."""
    top, is_python, pick = f"packages/p{number}", number % 4 == 0, random.Random(number)
    source, made = f"p{number}" if is_python else "src", []
    if is_python:
        yield f"{top}/pyproject.toml", f'[project]\nname = "p{number}"\n'
    else:
        yield f"{top}/package.json", json.dumps({"name": f"@shop/p{number}"})
    yield f"{top}/AGENTS.md", _guide(prose)
    if number % 5 == 0:
        yield f"{top}/{source}/area0/AGENTS.md", _guide(prose)
    for n in range(FILES):
        area, part = divmod(n % (FOLDERS - 3), 6)
        word, verb = prose.take(2).split()
        stem = f"area{area}/part{part}/{word}_{n}"
        name = f"{verb}_{word}_{n}" if is_python else f"{verb}{word.title()}{n}"
        target, other = pick.choice(made) if made else (None, "base")
        if target is None:
            module = "shop"
        else:
            module = f"{source}/{target}".replace("/", ".") if is_python else f"../../{target}"
        fields = {"name": name, "word": word, "number": n, "about": prose.take(10).capitalize()}
        text = (_PYTHON if is_python else _TYPESCRIPT).format(module=module, other=other, **fields)
        yield f"{top}/{source}/{stem}.{'py' if is_python else 'ts'}", text
        made.append((stem, name))


def _guide(prose):
    return "\n".join(f"## {prose.take(3).title()}\n\n{prose.entry()}\n" for _ in range(3))


def beside_bare(user, rounds, commands, before=lambda: None):
    """Each command is its words and its target. They take turns with a bare Python start."""
    bare, times = [], {name: [] for name in commands}
    for n in range(rounds + 1):
        payload = {"session_id": f"{time.time()}", "cwd": str(user.repo), "source": "startup"}
        payload["prompt"] = Prose(1).entry() if n % 2 else "Rename the helper and rerun the tests"
        before()
        bare.append(timed([sys.executable, "-c", "pass"], user)[0])
        for name, (words, _) in commands.items():
            times[name].append(timed([BIN / "memsync", *words], user, payload)[0])
            time.sleep(0.1)  # a hook looks in every folder after its answer
    for name, (_, target) in commands.items():
        ratio(f"  {name} / bare Python start", median(times[name][1:]), median(bare), target)


def reading(user, rounds):
    words = " ".join(Prose(1).words[300:303])
    commands = {
        "session-start": (["hook", "session-start"], 6),
        "prompt": (["hook", "prompt"], 6),
        "search": (["search", words, "--json"], 6),
    }
    beside_bare(user, rounds, commands)
    assert not (user.checkout.local / "hooks.log").exists()


def code(user, rounds):
    began = time.perf_counter()
    memory(SimpleNamespace(root=user.repo, env=user.env, forget=lambda: None))
    report("Cold index", f"{time.perf_counter() - began:.1f} s")
    context = ["context", "Fix the amount in " + " ".join(Prose(8).words[300:302]), "--json"]
    beside_bare(user, rounds, {"context, no change": (context, 20)})
    edited = min((user.repo / "packages" / "p1").rglob("*.ts"))

    def edit():
        edited.write_text("\n" + edited.read_text())

    beside_bare(user, rounds, {"context, one edit": (context, None)}, edit)


def main(folder, entries, rounds):
    user = large(folder, entries)
    for words in (["fetch", "-q", "--keep", generated()], ["reset", "-q", "--hard", "FETCH_HEAD"]):
        subprocess.run([*_GIT, *words], cwd=user.repo, check=True)
    print(f"{PACKAGES * FILES:,} source files, {entries:,} entries")
    user.ask("search", "once")
    code(user, rounds // 4)
    print("With no daemon")
    reading(user, rounds)
    print("With a daemon")
    with daemon(user):
        reading(user, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=13)
    chosen = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # agents may linger
        main(Path(scratch), chosen.entries, max(chosen.rounds, 4))
