"""Whole hook processes on a small brain and a large one, beside a bare Python start."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.rig import BIN, ROOT, Prose, User, prepare, ratio

_CORE = 0.02  # of the entries are rules at the root: at 10,000, more than a briefing holds


def timed(command, user, payload=None):
    """Until the process has ended and its pipes are closed, as an editor waits."""
    data = json.dumps(payload).encode()
    began = time.perf_counter()
    done = subprocess.run(command, input=data, env=user.env, cwd=user.repo, capture_output=True)
    seconds = time.perf_counter() - began
    assert (done.returncode, done.stderr) == (0, b""), done
    time.sleep(0.05)  # what a hook does after its answer must not slow the next one measured
    return seconds, done.stdout


def brain(folder, prose, count):
    user = User(folder, f"user-{count}")
    shutil.copytree(ROOT / "examples" / "monorepo", user.repo, dirs_exist_ok=True)
    rows, rules = folder / "rows.jsonl", round(count * _CORE)
    prose.write_rows(rows, count - rules)
    texts = [json.loads(line)["text"] for line in rows.read_text().splitlines()]
    with rows.open("a") as more:
        for _ in range(rules):
            more.write(json.dumps({"text": prose.entry(), "kind": "rule", "layer": "."}) + "\n")
    user.ask("init", "--name", "founder")
    user.ask("import", rows)
    user.ask("search", "once")
    return user, texts


def hooks(user, texts, prose, rounds):
    """Each round is a new session, with a prompt about one entry and one about nothing."""
    bare, runs = [], {}
    for n in range(rounds):
        about = " ".join(prose.random.choice(texts).split()[8:16])
        calls = {
            "session-start": ("session-start", {"source": "startup"}),
            "prompt that matches": ("prompt", {"prompt": about}),
            "prompt that does not": ("prompt", {"prompt": "Rename the helper and rerun the tests"}),
        }
        bare.append(timed([sys.executable, "-c", "pass"], user)[0])
        for name, (event, fields) in calls.items():
            payload = {"session_id": str(n), "cwd": str(user.repo), **fields}
            runs.setdefault(name, []).append(timed([BIN / "memsync", "hook", event], user, payload))
    assert all(said for _, said in runs["session-start"])
    assert sum(bool(said) for _, said in runs["prompt that matches"]) > rounds / 2
    assert not (user.repo / ".git" / "memsync" / "hooks.log").exists()
    for name, each in runs.items():
        ratio(f"  {name} / bare Python start", median(s for s, _ in each), median(bare), 6)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, nargs="+", default=[100, 10_000])
    parser.add_argument("--rounds", type=int, default=41)
    chosen = parser.parse_args()
    prepare()
    prose = Prose(1)
    with tempfile.TemporaryDirectory() as name:
        for count in chosen.entries:
            print(f"{count:,} entries")
            hooks(*brain(Path(name), prose, count), prose, chosen.rounds)


if __name__ == "__main__":
    main()
