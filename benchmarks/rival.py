"""memsync beside basic-memory, as whole processes on 1,000 notes. Both search by keyword."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.peers import HOME
from benchmarks.rig import BIN, ROOT, Prose, User, measure, prepare, report

NOTES = 1000
THEIRS = HOME / "basic-memory"
_OFFLINE = {
    "NO_PROMOS": "1",  # which also stops its analytics
    "CLOUD_PROMO_OPT_OUT": "true",
    "AUTO_UPDATE": "false",
    "LOGFIRE_ENABLED": "false",
    "FORCE_LOCAL": "true",
    "DEFAULT_SEARCH_TYPE": "text",
}


def installed(environment, python, wanted):
    """The megabytes of an environment with only that in it, leaving out bytecode and pip."""
    if not (environment / "ready").exists():
        subprocess.run([python, "-m", "venv", "--clear", environment], check=True)
        subprocess.run([environment / "bin" / "pip", "install", "-qq", wanted], check=True)
        (environment / "ready").touch()
    (packages,) = environment.glob("lib/*/site-packages")
    return 1e-6 * sum(
        file.stat().st_size
        for top in packages.iterdir()
        if top.name not in ("pip", "setuptools", "pkg_resources")
        for file in (top, *top.rglob("*"))
        if file.is_file() and file.suffix != ".pyc"
    )


def later_python():
    """basic-memory needs 3.12."""
    if sys.version_info >= (3, 12):
        return sys.executable
    found = [*Path.home().glob(".pyenv/versions/3.1[2-4].*/bin/python")]
    return min(found, default=None) or shutil.which("python3.12") or shutil.which("python3.13")


def compare(what, ours, theirs, unit):
    verdict = "" if ours <= theirs else "we lose"
    report(what, f"{ours / theirs:.2f}x ({ours:,.0f} / {theirs:,.0f} {unit})", verdict)


def race(folder, rounds):
    prose, user, notes = Prose(1), User(folder, "ana"), folder / "notes"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "BASIC_MEMORY_HOME": str(notes)}
    env |= {f"BASIC_MEMORY_{name}": value for name, value in _OFFLINE.items()}
    env["HF_HUB_OFFLINE"] = "1"  # it has no switch for embedding, and would download a model
    rival = THEIRS / "bin" / "basic-memory"
    prose.write_rows(rows := folder / "rows.jsonl", NOTES)
    texts = [json.loads(row)["text"] for row in rows.read_text().splitlines()]
    notes.mkdir()
    for number, text in enumerate(texts):
        (notes / f"note-{number}.md").write_text(text + "\n")
    user.ask("init", "--name", "ana")
    user.ask("import", rows)
    measure([rival, "reindex", "--search"], env, folder)
    word = max(texts[-1].split()[1:10], key=len)
    found = subprocess.check_output([rival, "tool", "search-notes", word], env=env, cwd=folder)
    assert b"note-" in found and user.ask("search", word)["results"]
    runs = {}
    for number in range(rounds):
        text, place = prose.entry(), ["--title", f"New {number}", "--folder", "new"]
        for what, ours, theirs in (
            ("Start-up (--version)", ["--version"], ["--version"]),
            ("Add", ["add", text], ["tool", "write-note", *place, "--content", text]),
            ("Search", ["search", word, "--json"], ["tool", "search-notes", word]),
        ):
            mine = measure([BIN / "memsync", *ours], user.env, user.repo)
            runs.setdefault(what, []).append((*mine, *measure([rival, *theirs], env, folder)))
    assert len([*(notes / "new").iterdir()]) == rounds
    for what, each in runs.items():
        seconds, peak, their_seconds, their_peak = map(median, zip(*each, strict=True))
        compare(what, seconds * 1000, their_seconds * 1000, "ms")
        compare("  peak memory", peak / 1e6, their_peak / 1e6, "MB")


def main():
    prepare()
    if not (python := later_python()):
        print("basic-memory needs Python 3.12, and none was found")
        return
    theirs = installed(THEIRS, python, "basic-memory==0.24.1")
    ours = installed(HOME / "memsync", sys.executable, ROOT)
    print("memsync / basic-memory 0.24.1")
    compare("Install size", ours, theirs, "MB")
    with tempfile.TemporaryDirectory() as scratch:
        race(Path(scratch), rounds=5)


if __name__ == "__main__":
    main()
