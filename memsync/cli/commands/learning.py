"""outcome, learn."""

from __future__ import annotations

import sys

from memsync.cli import present
from memsync.cli.inputs import workspace
from memsync.cli.output import Reply, Screen, Span, wants_json
from memsync.cli.spec import argument, command, option, usage_error
from memsync.context.packet import Rule
from memsync.errors import MemsyncError
from memsync.learning.outcomes import find_packet, judge_packet, labels
from memsync.learning.results import Outcome, Policy, Tried
from memsync.words import plural

_VERDICTS = ("pass", "fail", "accepted", "rejected")
_STOPPED = (129, 130, 131, 143)  # by a hang-up, a key or `kill`, which says nothing of the packet


@command(
    "outcome",
    argument("CONTEXT_ID"),
    argument("VERDICT|COMMAND", name="words", many=True),
    option("--model NAME", "The model that was given the packet."),
    option("--kind TASK_KIND", "The kind of task. By default it is read from the task."),
    option("--tokens N", "The tokens that the model used.", number=True),
    examples=["last pass", "3f9c rejected --model small --tokens 18000", "last -- pytest -x"],
)
def outcome(
    context_id: str, words: tuple[str, ...], model: str | None, kind: str | None, tokens: int | None
) -> Reply:
    """Record whether a packet of context helped.

    VERDICT is pass, fail, accepted or rejected.

    CONTEXT_ID is any unique prefix, or `last`. After `--` comes a test command, whose exit status
    is the outcome and is passed on. With --json, that command's output goes to stderr.
    """

    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    if words != tuple(sys.argv[split + 1 :]):
        if len(words) > 1 or words[0].lower() not in _VERDICTS:
            raise usage_error(f"give one of {', '.join(_VERDICTS)}, or -- COMMAND", "outcome")
        made = workspace().outcome(context_id, words[0], model=model, kind=kind, tokens=tokens)
        return Reply(made, lambda screen: screen.line(_recorded(made)))
    from memsync.handoffs.run import status_of  # noqa: PLC0415 - loads json

    brain, given = workspace(), labels(model, kind, tokens)
    use = find_packet(brain._project, context_id)  # now, since the command may compile others
    status = status_of(words, stdout=2 if wants_json() else None)
    data, note = {"id": use.id, "verdict": None}, "the command was stopped, so nothing is recorded"
    if status not in _STOPPED:
        try:
            made = judge_packet(brain._project, use, "fail" if status else "pass", **given)
            data, note = made.to_json(), _recorded(made)
        except MemsyncError as error:  # the command's status matters more
            note = f"nothing is recorded: {error.message}"
    return Reply({**data, "exit_code": status}, lambda screen: None, [note], status)


def _recorded(made: Outcome) -> str:
    said = f"Recorded {made.verdict} for packet {present.short(made.id)}"
    instead = f", in place of {made.replaced}" if made.replaced else ""
    return f"{said} and its {plural(made.credited, 'item')}{instead}"


@command(
    "learn",
    option("--dry-run", "Try the candidates, and keep nothing."),
    examples=["", "--dry-run", "history", "rollback"],
)
def learn(dry_run: bool) -> Reply:
    """Learn from outcomes what to put in packets, and what not.

    It keeps only the rules that lose no canary: a past success or commit, kept as a test.
    """
    found = workspace().learn(dry_run=dry_run)

    def row(each: Tried) -> list[Span]:
        verdict = ("refused", "red") if each.refusal else ("accepted", "green")
        why = ": ".join(filter(None, (each.refusal, each.canary))) or each.evidence
        return [verdict, worded(each), (why, "dim")]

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

    notes = ["record outcomes with `memsync outcome last pass|fail`"] * (not found.outcomes)
    if found.refused and not found.canaries:
        notes.append("a packet that helped is a canary: record one with `memsync outcome ID pass`")
    if found.untried:
        notes.append(f"there was no time for {plural(found.untried, 'candidate')}")
    return Reply(found, render, notes)


@command("learn history", examples=[""])
def history() -> Reply:
    """List the policies, and the rules of the one in force."""
    found = workspace().policies()

    def row(each: Policy) -> list[Span]:
        score = "-" if each.score is None else f"{each.score:.1%}"
        counts = map(str, (len(each.rules), each.accepted_count, each.refused_count))
        state = ("in force" * each.active, "green")
        return [str(each.version), present.when(each.time), score, *counts, state]

    def render(screen: Screen) -> None:
        if found:
            header = ("VERSION", "WHEN", "SCORE", "RULES", "ACCEPTED", "REFUSED", "")
            screen.table(header, map(row, found))
        for rule in (rule for each in found if each.active for rule in each.rules):
            screen.line(f"  {worded(rule)}")

    return Reply(found, render, ["nothing has been learned yet"] * (not found))


@command("learn rollback", argument("VERSION", required=False), examples=["", "2", "0"])
def rollback(version: str | None) -> Reply:
    """Go back to the policy before this one, or to VERSION. 0 is no policy."""
    if version is not None and not (version.isascii() and version.isdigit() and len(version) < 10):
        raise usage_error("VERSION must be a number", "learn rollback")
    found = workspace().roll_back(None if version is None else int(version))
    said = f"Policy {found.version} is in force" if found else "No policy is in force"
    return Reply({"policy": found}, lambda screen: screen.line(said))


def worded(rule: Rule) -> str:
    if rule.type != "item":
        return f"weigh {rule.type} {rule.subject} by {rule.weight:g}"
    is_code = "::" in rule.subject
    entry = f"entry {present.short(rule.subject.rpartition('@')[0])}"
    what = rule.subject.removesuffix("::") if is_code else entry
    return f"{'bring back' if rule.weight else 'suppress'} {what}"
