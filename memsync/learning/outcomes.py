"""Records whether a packet helped."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memsync.brain.entry import iso
from memsync.brain.secrets import masked
from memsync.brain.state import one_of
from memsync.context.packet import Rule
from memsync.errors import MemsyncError
from memsync.learning import comparison
from memsync.learning.results import Outcome, Policy
from memsync.log.chains import now
from memsync.project.project import Project
from memsync.usage.ledger import VERDICTS, Judgement, Ledger, Use
from memsync.usage.store import Usage

_MAX_LABEL_CHARS, _MAX_TOKENS = 100, 999_999_999


def record_outcome(
    project: Project,
    context_id: str,
    verdict: str,
    *,
    model: str | None = None,
    kind: str | None = None,
    tokens: int | None = None,
) -> Outcome:
    """Finds a packet by its id, and records a verdict on it."""
    return judge_packet(
        project, find_packet(project, context_id), verdict, **labels(model, kind, tokens)
    )


def list_policies(project: Project) -> list[Policy]:
    """Lists every version of the policy, oldest first."""
    with open_ledger(project) as ledger:
        return [
            Policy(
                version=row["version"],
                parent=row["parent"],
                score=row["score"],
                accepted_count=row["accepted"],
                refused_count=row["refused"],
                time=iso(row["time"]),
                active=row["version"] == ledger.active,
                rules=tuple(Rule(type=t, subject=s, weight=w) for t, s, w in row["rules"]),
            )
            for row in ledger.policies()
        ]


def roll_back(project: Project, version: int | None = None) -> Policy | None:
    """Puts a version in force: by default the parent of the present one. 0 is no policy."""
    hint = "`memsync learn history` lists the versions; 0 is no policy"
    with open_ledger(project, write=True) as ledger:
        if version is None:
            if not ledger.active:
                raise MemsyncError("not_found", "no policy is in force", hint)
            version = ledger.policy(ledger.active)["parent"]
        if type(version) is not int or not 0 <= version <= len(ledger.policies()):
            raise MemsyncError("not_found", f"there is no policy {version!r:.40}", hint)
        ledger.activate(version)
    return list_policies(project)[version - 1] if version else None


def learning_curve(project: Project) -> dict[str, Any]:
    """Returns the dashboard's chart: the rate of success of the latest 20 outcomes, over time."""
    with open_ledger(project) as ledger:
        points = comparison.curve(ledger.judgements())
    return {"points": points, "policies": list_policies(project)}


def find_packet(project: Project, context_id: str) -> Use:
    """Returns the record of the packet whose id starts with `context_id`, or of the `last`."""
    with open_ledger(project) as ledger:
        return ledger.use(context_id, os.fsencode(project.root), now())


def judge_packet(project: Project, use: Use, verdict: str, **given: Any) -> Outcome:
    """Records a verdict. A second replaces the first, but keeps the labels that it omits."""
    verdict = one_of("outcome", verdict, tuple(VERDICTS))
    with open_ledger(project, write=True) as ledger:
        before = ledger.judgement(use)
        first = Judgement(0, "", None, use.kind, None, use.budget, use.tokens, use.policy)
        made = (before or first)._replace(time=now(), verdict=verdict, **given)
        ledger.judge(use, made)
    return Outcome(
        id=use.id,
        verdict=verdict,
        model=made.model,
        kind=made.kind,
        tokens=made.tokens,
        credited=len(use.credits),
        replaced=before.verdict if before else None,
    )


@contextmanager
def open_ledger(project: Project, *, write: bool = False) -> Iterator[Ledger]:
    with Usage(project.checkout.local).ledger(write=write) as ledger:
        yield ledger


def labels(model: str | None, kind: str | None, tokens: int | None) -> dict[str, Any]:
    """Validates an outcome's optional labels, and returns those that were given."""
    if tokens is not None and (type(tokens) is not int or not 0 <= tokens <= _MAX_TOKENS):
        raise MemsyncError("invalid", "tokens must be a count", "give a number such as 12000")
    given: dict[str, Any] = {} if tokens is None else {"tokens": tokens}
    for name, text in (("model", model), ("kind", kind)):
        if text := masked((text or "").strip()).lower():
            if len(text) > _MAX_LABEL_CHARS or not text.isprintable():
                message = f"the {name} must be one line of at most {_MAX_LABEL_CHARS} characters"
                raise MemsyncError("invalid", message, "give a short name")
            given[name] = text
    return given
