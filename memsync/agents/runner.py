"""One run of some agents: they look, and what they find becomes warnings and proposals."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from memsync.agents import verdicts
from memsync.agents.agent import Scene, Signal
from memsync.agents.roster import AGENTS
from memsync.agents.rulebook import Rule, Source, refuse_strays, rules_of
from memsync.brain.proposals import finding_field, findings, without
from memsync.brain.secrets import masked
from memsync.brain.state import changed, field
from memsync.code import changes
from memsync.code.view import CodeView, Damaged
from memsync.entries.proposals import propose_entry
from memsync.errors import MemsyncError
from memsync.navigation.queries import with_code
from memsync.project import settings, vector_indexes
from memsync.project.checkout import Checkout
from memsync.project.packages import find_packages
from memsync.project.project import Project
from memsync.project.results import AgentFailure, AgentFinding
from memsync.project.views import Views
from memsync.system.files import (
    locked,
    make_private_folder,
    on_disk,
    read_json_or_empty,
    write_file,
)

Found = dict[str, list[Signal]]  # by agent; one that failed is left out


class Run:
    def __init__(self, project: Project) -> None:
        self.project, self.root = project, str(project.root)
        self.settings = settings.load(project.checkout)
        self.head = changes.commit_named(self.root, "HEAD")
        self.failures: dict[str, AgentFailure] = {}

    def since(self, revision: str | None, only: Collection[str] = ()) -> dict[str, changes.Change]:
        return changes.since(self.root, revision, self.settings["index.ignore"], only)

    def check_sections(self) -> None:
        """Rules that no agent would read are a failure, though one that stops none of them."""
        with self._apart("rules"):
            for source in map(Source._make, self.settings.texts()):
                refuse_strays(source)

    def look(self, names: Sequence[str], changed: Mapping[str, changes.Change]) -> Found:
        def packages() -> list[str]:
            return find_packages(self.project.root)

        model = partial(vector_indexes.model_for, self.project.checkout)

        def ask(view: CodeView) -> Found:
            found: Found = {}
            for name in names:
                with self._apart(name):
                    scene = Scene(view, changed, rules_for(self.settings, name), packages=packages)
                    scene = scene._replace(model=model) if AGENTS[name].is_slow else scene
                    found[name] = [*map(_without_secrets, AGENTS[name].run(scene))]
            return found

        return with_code(self.project, ask) if names else {}

    def propose(self, found: Found, most: int | None = None) -> list[AgentFinding]:
        """All but what was settled before. Of these drafts, `most` may wait for review at once."""
        drafts = [(name, s) for name, signals in found.items() for s in signals if s.draft]
        made: dict[tuple[str, Signal], tuple[str, float]] = {}
        if drafts:
            with self.project.writing() as views:
                made = self._proposed(views, drafts, most)
        return [
            _finding(name, signal, *made.get((name, signal), (None, None)))
            for name, signals in found.items()
            for signal in signals
            if not signal.draft or (name, signal) in made
        ]

    def withdraw_undone(self, found: Found, reported: Sequence[AgentFinding]) -> None:
        """Given all that is uncommitted, withdraw the proposals whose cause never got further."""
        seen = {each.proposal: each.agent for each in reported if each.proposal}
        with notes(self.project.checkout) as kept:
            before = {i: tuple(v) for i, v in kept["uncommitted"].items() if v[0] in found}
            kept["uncommitted"].update((id_, [agent, self.head]) for id_, agent in seen.items())
        for agent, base in {origin for id_, origin in before.items() if id_ not in seen}:
            ids = [i for i, origin in before.items() if origin == (agent, base) and i not in seen]
            if base == self.head:
                self._withdraw(ids, found[agent])
            elif base and changes.is_in_head(self.root, base):  # it was committed, or undone
                if (signals := self.look([agent], self.since(base)).get(agent)) is None:
                    continue
                self._withdraw(ids, signals)
            with notes(self.project.checkout) as kept:
                for id_ in ids:
                    kept["uncommitted"].pop(id_, None)

    def _proposed(
        self, views: Views, drafts: list[tuple[str, Signal]], most: int | None
    ) -> dict[tuple[str, Signal], tuple[str, float]]:
        judged = verdicts.verdicts(views.private)

        def confidence(pair: tuple[str, Signal]) -> float:
            name, signal = pair
            own = signal.draft.confidence if signal.draft else 0
            return round(min(1, own * verdicts.weight(judged[name, signal.rule])), 2)

        made: dict[tuple[str, Signal], tuple[str, float]] = {}
        new = []
        for pair in sorted(drafts, key=confidence, reverse=True):
            rows = [row for view in views for row in view.with_finding(_name(pair[1]))]
            if not rows:
                new.append(pair)
            elif all(field(row.state, "status") == "proposed" for row in rows):
                made[pair] = rows[0].id, field(rows[0].state, "confidence") / 100
        for name, signal in new:
            assert signal.draft
            if verdicts.is_muted(judged[name, signal.rule]) or (most and len(made) >= most):
                continue
            fields = signal.draft._replace(confidence=confidence((name, signal)))._asdict()
            try:
                entry = propose_entry(
                    self.project,
                    **fields,
                    via=verdicts.VIA + name,
                    rule=signal.rule,
                    evidence=signal.evidence or [signal.message],
                    within=views,
                )
            except MemsyncError as error:
                if error.code not in ("invalid", "too_large", "bad_layer", "secret"):
                    raise
                self._fail(name, error, f"rule {signal.rule!r}: ")
            else:
                made |= {(name, signal): (entry.id, entry.confidence)} if entry else {}
        return made

    def _withdraw(self, ids: Sequence[str], signals: Sequence[Signal]) -> None:
        """Without its finding and with no verdict, a proposal can be made again."""
        lasting = {_name(signal) for signal in signals if signal.draft}
        with self.project.writing() as views:
            for row in filter(None, map(views.private.row, ids)):
                names = findings(row.state)
                if field(row.state, "status") == "proposed" and lasting.isdisjoint(names):
                    via = row.heads[0].credit.via
                    state = changed(without(row.state, *names), status="archived")
                    self.project.editor(views, views.private, via=via).edit(row, state)

    @contextmanager
    def _apart(self, name: str) -> Iterator[None]:
        try:
            yield
        except Damaged:  # the index is made again, and they all get another turn
            raise
        except MemsyncError as error:
            self._fail(name, error)
        except Exception as error:
            message = f"it crashed with {type(error).__name__}: {str(error)[:300]}"
            hint = f'please report this; `agents.off = ["{name}"]` switches it off'
            self._fail(name, MemsyncError("agent_failed", message, hint))

    def _fail(self, name: str, error: MemsyncError, about: str = "") -> None:
        message = masked(about + error.message)
        failure = AgentFailure(agent=name, code=error.code, message=message, hint=error.hint)
        self.failures.setdefault(name, failure)


def rules_for(chosen: settings.Settings, agent: str) -> list[Rule]:
    return rules_of(agent, map(Source._make, chosen.texts()), chosen["rules.off"])


def switched_off(chosen: settings.Settings) -> set[str]:
    return {name.strip().lower() for name in chosen["agents.off"]}


@contextmanager
def notes(checkout: Checkout) -> Iterator[dict[str, Any]]:
    """What this worktree's runs remember of one another. Losing it loses nothing else."""
    file = checkout.notes / "agents-1.json"
    kept: dict[str, Any] = {"uncommitted": {}, "ran": {}, "heads": {}, "owed": [], "causes": {}}
    with on_disk(file):
        make_private_folder(checkout.notes)
        with locked(file.with_suffix(".lock")):
            kept |= read_json_or_empty(file)
            before = json.dumps(kept)
            yield kept
            if (after := json.dumps(kept)) != before:
                write_file(file, after.encode(), durable=False)


def _name(signal: Signal) -> str:
    assert signal.draft
    return finding_field(signal.draft.finding.encode(errors="replace"))


def _without_secrets(signal: Signal) -> Signal:
    return signal._replace(
        message=masked(signal.message), evidence=(*map(masked, signal.evidence),)
    )


def _finding(
    agent: str, signal: Signal, proposal: str | None, confidence: float | None
) -> AgentFinding:
    return AgentFinding(
        agent=agent,
        rule=signal.rule,
        path=signal.path,
        line=signal.line,
        message=signal.message,
        severity=signal.severity,
        evidence=signal.evidence,
        proposal=proposal,
        confidence=confidence,
    )
