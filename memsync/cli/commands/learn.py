"""The `learn` command."""

from __future__ import annotations

from memsync.cli import present
from memsync.cli.commands.context import describe_rule
from memsync.cli.inputs import current_project
from memsync.cli.output import Reply, Screen, Span
from memsync.cli.spec import argument, command, option, usage_error
from memsync.learning.policies import list_policies, roll_back
from memsync.learning.results import Policy, Tried
from memsync.learning.trials import learn_policy
from memsync.words import plural


@command(
    "learn",
    option("--dry-run", "Try the candidates, and keep nothing."),
    examples=["", "--dry-run", "history", "rollback"],
)
def learn(dry_run: bool) -> Reply:
    """Learn from outcomes what to put in packets, and what not.

    It keeps only the rules that lose no canary: a past success or commit, kept as a test.
    """
    found = learn_policy(current_project(), dry_run=dry_run)

    def row(each: Tried) -> list[Span]:
        verdict = ("refused", "red") if each.refusal else ("accepted", "green")
        why = ": ".join(filter(None, (each.refusal, each.canary))) or each.evidence
        return [verdict, describe_rule(each), (why, "dim")]

    def render(screen: Screen) -> None:
        outcomes = plural(found.outcomes, "outcome")
        if not (found.accepted or found.refused or found.untried):
            screen.line(f"Nothing new to learn from {outcomes}")
            return
        screen.table(("RESULT", "RULE", "WHY"), map(row, found.accepted + found.refused))
        canaries = plural(found.canaries, "canary", "canaries")
        score = f"; score {found.score_before:.1%} to {found.score:.1%}" if found.canaries else ""
        is_new = found.accepted and not dry_run
        state = f"Policy {found.version} is in force" if is_new else "Nothing was changed"
        screen.line((state, "bold"), f" ({outcomes}, {canaries}{score})")

    notes = [] if found.outcomes else ["record outcomes with `memsync outcome last pass|fail`"]
    if found.refused and not found.canaries:
        notes.append("a packet that helped is a canary: record one with `memsync outcome ID pass`")
    if found.untried:
        notes.append(f"there was no time for {plural(found.untried, 'candidate')}")
    return Reply(found, render, notes)


@command("learn history", examples=[""])
def history() -> Reply:
    """List the policies, and the rules of the one in force."""
    found = list_policies(current_project())

    def row(each: Policy) -> list[Span]:
        score = "-" if each.score is None else f"{each.score:.1%}"
        counts = map(str, (len(each.rules), each.accepted_count, each.refused_count))
        state = ("in force" if each.active else "", "green")
        return [str(each.version), present.when(each.time), score, *counts, state]

    def render(screen: Screen) -> None:
        if found:
            header = ("VERSION", "WHEN", "SCORE", "RULES", "ACCEPTED", "REFUSED", "")
            screen.table(header, map(row, found))
        for rule in (rule for each in found if each.active for rule in each.rules):
            screen.line(f"  {describe_rule(rule)}")

    return Reply(found, render, [] if found else ["nothing has been learned yet"])


@command("learn rollback", argument("VERSION", required=False), examples=["", "2", "0"])
def rollback(version: str | None) -> Reply:
    """Go back to the policy before this one, or to VERSION. 0 is no policy."""
    if version is not None and not (version.isascii() and version.isdigit() and len(version) < 10):
        raise usage_error("VERSION must be a number", "learn rollback")
    found = roll_back(current_project(), None if version is None else int(version))
    said = f"Policy {found.version} is in force" if found else "No policy is in force"
    return Reply({"policy": found}, lambda screen: screen.line(said))
