"""Whole commands on a large brain, each beside a baseline from the same run."""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.rig import ROOT, Prose, User, measure, prepare, ratio, relay, report
from memsync.log.chains import Log
from memsync.log.crypto import decrypt, is_signed
from memsync.log.store import Store


def verify_and_decrypt(user):
    """The least that a join could cost: one thread, with the records already parsed."""
    with Store(user.repo / ".git" / "memsync").read() as txn:
        log = Log(txn)
        records, keys = [log.get(n + 1) for n in range(log.last)], dict(log.keys.items())
    began = time.perf_counter()
    for _, header, signed, signature, body in records:
        assert is_signed(header.signer, "record", signed, signature)
        assert body is None or decrypt(keys[header.key], header.team, body)
    return time.perf_counter() - began


def joins(folder, founder, prose, rounds):
    invite = founder.ask("invite")["invite"]
    floors, joined, searched = [], [], []
    for n in range(rounds):
        user = User(folder, f"joiner-{n}")
        floors.append(verify_and_decrypt(founder))
        joined.append(user.measure("join", invite, "--name", f"joiner-{n}"))
        searched.append(user.measure("search", prose.take(3)))
        ours, theirs = user.ask("status"), founder.ask("status")
        assert ours["digest"] == theirs["digest"], (ours, theirs)
    join, first = (median(seconds for seconds, _ in runs) for runs in (joined, searched))
    ratio("cold join / verify and decrypt", join, median(floors), 3)
    ratio("  with the first search, which indexes", join + first, median(floors))
    return joined + searched


def commands(user, prose, rounds):
    """In turns, so that every search has the last add to catch up with."""
    bare, runs = [], {"add": [], "search": [], "search --path": []}
    for _ in range(rounds):
        bare.append(measure([sys.executable, "-c", "pass"])[0])
        runs["add"].append(user.measure("add", prose.entry()))
        runs["search"].append(user.measure("search", prose.take(3)))
        runs["search --path"].append(user.measure("search", prose.take(3), "--path", "packages/p7"))
    for name, each in runs.items():
        ratio(f"{name} / bare Python start", median(s for s, _ in each), median(bare), 8)
    return [run for each in runs.values() for run in each]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000)
    count = parser.parse_args().entries
    prepare()
    prose = Prose(1)
    with tempfile.TemporaryDirectory() as name, relay(folder := Path(name)) as (url, _):
        founder = User(folder, "founder")
        shutil.copytree(ROOT / "examples" / "monorepo", founder.repo, dirs_exist_ok=True)
        prose.write_rows(folder / "rows.jsonl", count)
        founder.ask("init", "--name", "founder")
        founder.ask("remote", "add", "origin", url)
        runs = [founder.measure("import", folder / "rows.jsonl"), founder.measure("push")]
        report(f"import of {count:,} entries", f"{runs[0][0]:.1f} s")
        runs += joins(folder, founder, prose, 5)
        founder.ask("search", "once")
        runs += commands(founder, prose, 41)
        peak = max(size for _, size in runs) / 1e6
        report("peak memory of any of these", f"{peak:.0f} MB", "under 150 MB", peak < 150)
        files = (founder.repo / ".git" / "memsync").rglob("*")
        report("disk for each entry", f"{sum(f.stat().st_size for f in files) / count:.0f} bytes")


if __name__ == "__main__":
    main()
