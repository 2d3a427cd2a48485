"""How `audit` grows with ten times the entries, and how many planted pairs it finds."""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.rig import Prose, User, prepare, ratio, report

PLANTED = 50  # of each sort


def planted(prose):
    """The relation, an entry and its partner."""
    for _ in range(PLANTED):
        text, topic, rule = prose.entry(), prose.take(6), prose.take(6)
        yield "duplicate", text, f"{prose.take(2)} {text}"
        yield "contradiction", f"The {topic} timeout is 30 s", f"{topic} request timeout: 5 s"
        yield "contradiction", f"Use {rule}. {prose.entry()}", f"Never use {rule}"


def rows(count):
    """Prose, with a tenth from one template and a twentieth near-identical, and planted pairs."""
    prose = Prose(1)
    pairs, common = list(planted(prose)), prose.entry()
    for n, (_, text, _) in enumerate(pairs):
        yield {"id": f"first-{n}", "text": text}
    for n in range(count - 2 * len(pairs)):
        if n % 10 == 0:
            yield {"text": f"Service svc{n} listens on port {n % 60_000} behind the gateway"}
        elif n % 20 == 1:
            yield {"text": f"{common} See {prose.take(1)} {prose.take(1)}."}
        else:
            yield {"text": prose.entry(), "layer": f"packages/p{n % 50}" if n % 2 else "."}
    for n, (_, _, text) in enumerate(pairs):
        yield {"id": f"second-{n}", "text": text}


def audit(folder, count):
    user = User(folder, f"user-{count}")
    for n in range(50):
        (user.repo / "packages" / f"p{n}").mkdir(parents=True)
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows(count)))
    user.ask("init", "--name", "founder")
    user.ask("import", folder / "rows.jsonl")
    findings = user.ask("audit")["findings"]
    seconds, peak = user.measure("audit")
    found = {(each["type"], each["id"], *each["related"]) for each in findings}
    wanted = {(r, f"second-{n}", f"first-{n}") for n, (r, _, _) in enumerate(planted(Prose(1)))}
    report(f"audit of {count:,} entries", f"{seconds:.1f} s, {peak / 1e6:.0f} MB")
    recall = len(found & wanted) / len(wanted)
    report("  planted pairs found", f"{recall:.0%} of {len(wanted)}", "90%", recall >= 0.9)
    report("  other findings (1 cluster is planted)", str(len(found - wanted)))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    count = parser.parse_args().entries
    prepare()
    with tempfile.TemporaryDirectory() as name:
        small, large = (audit(Path(name), size) for size in (count // 10, count))
    ratio("ten times the entries", large, small, 13)


if __name__ == "__main__":
    main()
