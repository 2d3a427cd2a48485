"""Joining, disk, growth and merging on a large brain, beside baselines from this run."""

import argparse
import re
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

from benchmarks import conflicts
from benchmarks.large import large, newcomer
from benchmarks.rig import BIN, Prose, prepare, ratio, relay, report
from memsync.log.chains import Log
from memsync.log.crypto import decrypt, is_signed
from memsync.log.store import Store


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def verify_and_decrypt(user):
    """The least that a join could cost: one thread, with the records already parsed."""
    with Store(user.checkout.store).read() as txn:
        log = Log(txn)
        records, keys = [log.get(n + 1) for n in range(log.last)], dict(log.keys.items())
    began = time.perf_counter()
    for _, header, signed, signature, body in records:
        assert is_signed(header.signer, "record", signed, signature)
        assert body is None or decrypt(keys[header.key], header.team, body)
    return time.perf_counter() - began


def watched(user, *words):
    """A process's seconds, and its peak heap, which only Linux tells."""
    began, heap = time.perf_counter(), 0
    command = [BIN / "memsync", *words]
    with subprocess.Popen(command, env=user.env, cwd=user.repo, stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{child.pid}/status").read_text()
                heap = max(heap, sum(map(int, re.findall(r"RssAnon:\s*(\d+)", status))) * 1024)
            time.sleep(0.01)
    assert child.returncode == 0
    return time.perf_counter() - began, heap


def join(folder, founder, count, rounds):
    invite, floors, runs = founder.ask("invite")["invite"], [], []
    for n in range(rounds):
        user = newcomer(folder, f"joiner-{n}")
        floors.append(verify_and_decrypt(founder))
        runs.append(watched(user, "join", invite, "--name", f"joiner-{n}"))
    assert user.ask("status")["digest"] == founder.ask("status")["digest"]
    seconds, heap = median(s for s, _ in runs), max(h for _, h in runs) / 1e6
    ratio(f"cold join of {count:,} / verify, decrypt", seconds, median(floors), 3)
    if heap:
        report("  its heap", f"{heap:.0f} MB", "under 200 MB", heap < 200)
    return user, seconds


def disk(user, count):
    """All that a teammate keeps, once a search has made the keyword index."""
    user.ask("search", "once")
    size = sum(file.stat().st_size for file in user.checkout.store.rglob("*")) / count
    report(
        "  disk for each entry, with its index", f"{size:.0f} bytes", "2,048 bytes", size <= 2048
    )


def bulk_work(folder, user, count):
    """By name, what does that work once more and gives its seconds."""
    Prose(3).write_rows(rows := folder / "rows.jsonl", count)

    def importing():
        importer = newcomer(Path(tempfile.mkdtemp(dir=folder)), "importer")
        importer.ask("init", "--name", "importer")
        return importer.measure("import", rows)[0]

    return {
        "import": importing,
        "reindex": lambda: user.measure("reindex")[0],
        "export": lambda: user.measure("export", "--jsonl", folder / "out.jsonl")[0],
    }


def at_size(folder, url, count, rounds):
    """Someone who has joined, the seconds that took, and the other bulk work."""
    founder = large(folder, count)
    founder.ask("remote", "add", "origin", url)
    founder.ask("push")
    user, seconds = join(folder, founder, count, rounds)
    disk(user, count)
    return user, seconds, bulk_work(folder, founder, count)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    count = parser.parse_args().entries
    prepare()
    with tempfile.TemporaryDirectory() as name, relay(folder := Path(name)) as (url, _):
        few, few_joining, small = at_size(folder / "small", url, count // 10, rounds=3)
        many, many_joining, big = at_size(folder / "big", url, count, rounds=1)
        ratio("ten times the entries: join", many_joining, few_joining, 11)
        for work, run in small.items():  # on both sides of the long run, as the machine drifts
            before, seconds, after = (run(), run()), big[work](), (run(), run())
            ratio(f"ten times the entries: {work}", seconds, median(before + after), 11)
        syncs = [(many.measure("sync")[0], few.measure("sync")[0]) for _ in range(11)]
        ratio("ten times the entries: idle sync", *map(median, zip(*syncs, strict=True)), 1.5)
        conflicts.measure(folder)


if __name__ == "__main__":
    main()
