"""Tries each candidate rule on the canaries, together with the rules accepted before it."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from memsync.code.view import CodeView
from memsync.context.candidates import Candidates
from memsync.context.compiler import Request, pack
from memsync.context.credit import credit_of, symbol_subject
from memsync.context.entry_worth import Recalled
from memsync.context.policy import Key, Steering, Weights
from memsync.learning.results import Tried

Need = tuple[str, bool]  # a subject, and whether all of it is needed


class Canary(NamedTuple):
    """A task with a known answer, which a policy must keep in the packet."""

    name: str
    needs: frozenset[Need]
    needs_all: bool  # true of a past success; a commit needs any one of its functions
    request: Request
    code: Candidates
    entries: Sequence[Recalled]


class _Run(NamedTuple):
    held: frozenset[Need]  # the needs that the packet met
    seen: set[Key]  # the keys of the rules that could have changed it


class _OutOfTime(Exception):
    pass


class Gate:
    """Accepts the rules that lose no canary and do not lower the score, and keeps their weights."""

    def __init__(self, view: CodeView, weights: Weights) -> None:
        self._view, self.weights = view, dict(weights)
        self.canaries: list[Canary] = []
        self._runs: list[_Run] = []

    def add(self, canary: Canary) -> None:
        self.canaries.append(canary)
        self._runs.append(self._run(canary, self.weights))

    @property
    def score(self) -> float | None:
        """The mean share of a canary's needs that its packet meets."""
        return round(self._score(self._runs), 4) if self._runs else None

    def try_rules(
        self, candidates: Sequence[Tried], relied_on: Mapping[str, str], deadline: float
    ) -> list[Tried]:
        """Returns the rules that there was time to try, with a `refusal` on each that failed.

        `relied_on` names, for a subject, a past success that needed it.
        """
        done = []
        for rule in candidates:
            if time.thread_time() > deadline:
                break
            if not rule.weight and (name := relied_on.get(rule.subject)):
                done.append(rule._replace(refusal="it loses a canary", canary=name))
                continue
            if not self.canaries and rule.weight != 1:  # lifting a rule needs no proof
                done.append(rule._replace(refusal="there is no canary to try it on"))
                continue
            try:
                done.append(self._try(rule, deadline))
            except _OutOfTime:
                break
        return done

    def _try(self, rule: Tried, deadline: float) -> Tried:
        key, runs = (rule.type, rule.subject), list(self._runs)
        weights = {k: w for k, w in (self.weights | {key: rule.weight}).items() if w != 1}
        worse = None
        for at, (canary, before) in enumerate(zip(self.canaries, self._runs, strict=True)):
            if key not in before.seen:
                continue
            if time.thread_time() > deadline:
                raise _OutOfTime
            runs[at] = after = self._run(canary, weights)
            if before.held - after.held and (canary.needs_all or not after.held):
                return rule._replace(refusal="it loses a canary", canary=canary.name)
            if len(after.held) < len(before.held):
                worse = worse or canary.name
        if worse and self._score(runs) < self._score(self._runs) - 1e-9:
            return rule._replace(refusal="it lowers the overall score", canary=worse)
        self.weights, self._runs = weights, runs
        return rule

    def _score(self, runs: Sequence[_Run]) -> float:
        pairs = zip(self.canaries, runs, strict=True)
        return sum(len(run.held) / len(canary.needs) for canary, run in pairs) / len(runs)

    def _run(self, canary: Canary, weights: Weights) -> _Run:
        view, entries = self._view, {each.entry.id: each.entry for each in canary.entries}
        steering = Steering(weights, view, entries)
        whole, shown = set(), set()
        for form in pack(
            view, canary.request, canary.code, canary.entries, steering=steering
        ).forms:
            credit, item = credit_of(form.item, view, entries), form.item
            shown.add(credit.subject)
            if credit.is_whole:
                whole.add(credit.subject)
            if item.detail == "body" and item.path and item.start_line and item.end_line:
                whole.update(
                    symbol_subject(item.path, symbol.qualified)
                    for symbol in view.symbols(item.path)
                    if item.start_line <= symbol.start_line and symbol.end_line <= item.end_line
                )
        held = (n for n in canary.needs if n[0] in whole or (n[0] in shown and not n[1]))
        return _Run(frozenset(held), steering.seen)
