"""Whether learning from outcomes helps on tasks that it never saw, and what the gate refuses.

A task is a commit's subject, and passes if its packet holds a function that the commit touched.
Of every four commits, two are the workload, one is a canary and one is kept for the curve. Packets
come from a copy of HEAD with no history, so none is boosted by the commit that it is judged on.
"""

import argparse
import os
from pathlib import Path

import memsync
from benchmarks.queries import history_free_copy, packet_hits, queries_for
from memsync.learning.queries import CommitTask


class Replay(memsync.Workspace):
    """The copy has no commits, so its canaries are the ones set aside from the original."""

    canaries = ()

    def _answered(self, deadline):
        for query in self.canaries:
            yield CommitTask(query.commit, query.subject, [(f.path, f.name) for f in query.gold])


def hits(project, queries):
    return [packet_hits(query, project.context(query.subject)) for query in queries]


def curve(project, workload, unseen, every):
    plain = hits(project, unseen)
    print("outcomes  policy  accepted  refused  untried  no learning  learning  gained  lost")
    for start in range(0, len(workload), every):
        for query in workload[start : start + every]:
            packet = project.context(query.subject)
            project.outcome(packet.id, "pass" if packet_hits(query, packet) else "fail")
        trial = project.learn()
        now = hits(project, unseen)
        gained = sum(after > before for before, after in zip(plain, now, strict=True))
        print(
            f"{trial.outcomes:>8}{trial.version:>8}{len(trial.accepted):>10}"
            f"{len(trial.refused):>9}{trial.untried:>9}{sum(plain) / len(unseen):>13.1%}"
            f"{sum(now) / len(unseen):>10.1%}{gained:>8}{gained + sum(plain) - sum(now):>6}",
            flush=True,
        )


def harm(project):
    """Blame a function that a canary needs for failures that were none of its fault."""
    for query in project.canaries:
        (gold, *others), task = query.gold, f"{query.subject} again"
        if not others and all(hits(project, [query, query._replace(subject=task)])):
            for _ in range(5):
                project.outcome(project.context(task).id, "fail")
            trial = project.learn(dry_run=True)
            for rule in trial.accepted + trial.refused:
                if rule.subject == f"{gold.path}::{gold.name}":
                    result = f"refused; {rule.refusal}: {rule.canary}" if rule.refusal else None
                    return f"suppress {rule.subject} ({rule.evidence}): {result or 'ACCEPTED'}"
    return "none could be staged"


def replay_of(copy, canaries):
    project = memsync.init(copy)
    project.__class__, project.canaries = Replay, canaries
    return project


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, metavar="REPO")
    parser.add_argument("--queries", type=int, default=240, metavar="N")
    parser.add_argument("--every", type=int, default=30, metavar="N", help="outcomes to a `learn`")
    asked = parser.parse_args()
    if not (asked.repo / ".git").exists() or asked.queries < 4 or asked.every < 1:
        parser.error("give the root of a git repository, at least 4 queries, and --every above 0")
    os.environ["MEMSYNC_MODEL"] = "off"
    queries = queries_for(asked.repo, asked.queries)
    if len(queries) < 4:
        parser.error("too few of its commits make a query")
    unseen, canaries = queries[0::4], queries[1::4]
    workload = [query for number, query in enumerate(queries) if number % 4 > 1][::-1]
    print(f"{asked.repo.resolve().name}: {len(workload)} tasks, {len(unseen)} never learned from")
    with history_free_copy(asked.repo) as copy:
        curve(replay_of(copy, canaries), workload, unseen, asked.every)
    with history_free_copy(asked.repo) as copy:
        print("A harmful rule:", harm(replay_of(copy, canaries)))


if __name__ == "__main__":
    main()
